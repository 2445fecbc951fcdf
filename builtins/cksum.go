package builtins

import (
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"

	"github.com/toolpipe/toolpipe/shell/command"
)

var cksumCommand = command.Command{
	Name:    "cksum",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print each file's CRC and size, or another digest.",
	Run:     runCksum,
}

func runCksum(c *command.Call) error {
	s := &checksummer{Call: c, algorithm: "crc", tag: true}
	f := s.flags()
	f.String(&s.algorithm, "-a, --algorithm=TYPE", "crc, md5, sha1, sha224, sha256, sha384 or sha512")
	f.On("--untagged", "print DIGEST FILE", func() { s.tag = false })
	names := f.Operands()
	switch {
	case checksumHashes[s.algorithm] != nil:
		return s.run(names)
	case s.algorithm != "crc":
		return command.Unsupported(fmt.Sprintf("algorithm %q", s.algorithm), "use crc, md5, sha1, sha224, sha256, sha384 or sha512")
	case s.check:
		return command.Unsupported("--check without -a", "name the algorithm, as in -a sha256")
	}
	for name, in := range c.Inputs(names, nil) {
		crc := cksumCRC(math.MaxUint32)
		size, err := io.Copy(&crc, in)
		if err != nil {
			return err
		}
		for n := size; n > 0; n >>= 8 {
			_, _ = crc.Write([]byte{byte(n)})
		}
		c.Stdout.Printf("%d %d", bits.Reverse32(uint32(crc)), size)
		if len(names) > 0 {
			c.Stdout.WriteString(" " + name)
		}
		c.Stdout.WriteString(s.end)
	}
	return nil
}

// A cksumCRC is POSIX's CRC with its bits reversed, which makes it the IEEE one.
type cksumCRC uint32

func (crc *cksumCRC) Write(data []byte) (int, error) {
	reversed := make([]byte, len(data))
	for i, b := range data {
		reversed[i] = bits.Reverse8(b)
	}
	*crc = cksumCRC(crc32.Update(uint32(*crc), crc32.IEEETable, reversed))
	return len(data), nil
}
