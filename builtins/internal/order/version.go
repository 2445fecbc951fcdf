package order

import "bytes"

// CompareVersions orders two names as sort -V does.
func CompareVersions(a, b string) int {
	return bytes.Compare(appendVersion(nil, []byte(a)), appendVersion(nil, []byte(b)))
}
