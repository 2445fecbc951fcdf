// Package fusefs serves a [vfs.FS] to the Linux kernel, so that real programs work
// on a workspace under its quota, modes and guards.
//
// The kernel caches names, attributes and contents. A change that somebody else makes
// through the FS is passed on to it; see [Server.Settle]. What is changed on the host,
// beneath a mount, shows within a second, or after [Server.Refresh].
//
// Locks are left to the kernel, so they hold among the users of one Server.
package fusefs
