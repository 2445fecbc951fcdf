// Package fusefs serves a [vfs.FS] to the Linux kernel, so that real programs work
// on a workspace under its quota, modes and guards.
//
// Speed comes from the kernel's caches of names, attributes, listings and contents. They
// last for minutes wherever we hear of each change: from the FS, and from inotify for a
// mounted folder on a local disk. Elsewhere they last a second. Opening a file checks
// its contents in any case.
//
// Locks hold among the users of one Server; those of SQLite are taken in the FS too.
package fusefs
