package builtins

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

var uuidgenCommand = command.Command{
	Name:    "uuidgen",
	Usage:   "[OPTION]...",
	Summary: "Print a random UUID, or one made from a name.",
	Run:     runUuidgen,
}

// uuidNamespaces are those of RFC 9562.
var uuidNamespaces = strings.NewReplacer(
	"@dns", "6ba7b8109dad11d180b400c04fd430c8", "@url", "6ba7b8119dad11d180b400c04fd430c8",
	"@oid", "6ba7b8129dad11d180b400c04fd430c8", "@x500", "6ba7b8149dad11d180b400c04fd430c8", "-", "",
)

func runUuidgen(c *command.Call) error {
	var namespace, name, algorithm string
	version := byte(4)
	f := c.Flags()
	f.Accept("-r, --random", "the default")
	f.On("-m, --md5", "hash the name with MD5", func() { algorithm, version = "md5", 3 })
	f.On("-s, --sha1", "hash the name with SHA-1", func() { algorithm, version = "sha1", 5 })
	f.String(&namespace, "-n, --namespace=UUID", "a UUID, @dns, @url, @oid or @x500")
	f.String(&name, "-N, --name=NAME", "the name to hash")
	f.Refuse("-t, --time", "leave it out for a random UUID")
	f.Between(0, 0)
	id := make([]byte, 16)
	switch {
	case algorithm+namespace+name == "":
		_, _ = rand.Read(id)
	case algorithm == "" || namespace == "" || name == "":
		return errors.New("--namespace, --name and one of --md5 and --sha1 go together")
	default:
		prefix, err := hex.DecodeString(uuidNamespaces.Replace(namespace))
		if err != nil || len(prefix) != len(id) {
			return fmt.Errorf("invalid uuid for namespace: '%s'", namespace)
		}
		hash := checksumHashes[algorithm]()
		hash.Write(append(prefix, name...))
		id = hash.Sum(nil)
	}
	id[6], id[8] = id[6]&0x0F|version<<4, id[8]&0x3F|0x80
	c.Stdout.Printf("%x-%x-%x-%x-%x\n", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
	return nil
}
