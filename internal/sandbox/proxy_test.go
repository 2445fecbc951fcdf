package sandbox

import (
	"context"
	"net/netip"
	"testing"
)

func TestAListedNameMayNotLeadToALocalAddress(t *testing.T) {
	for _, tc := range []struct {
		listed        []string
		name, address string
		allowed       bool
	}{
		{[]string{"Pkg.Example."}, "pkg.example", "203.0.113.5", true},
		{[]string{"pkg.example:80"}, "pkg.example", "203.0.113.5", false},
		{[]string{"pkg.example"}, "sub.pkg.example", "203.0.113.5", false},
		{[]string{"pkg.example"}, "pkg.example", "127.0.0.1", false},
		{[]string{"pkg.example"}, "pkg.example", "::ffff:10.0.0.1", false},
		{[]string{"pkg.example"}, "pkg.example", "169.254.1.1", false},
		{[]string{"pkg.example"}, "pkg.example", "100.64.0.1", false},
		{[]string{"pkg.example"}, "pkg.example", "0.0.0.0", false},
		{[]string{"pkg.example"}, "pkg.example", "fd00::1", false},
		{[]string{"pkg.example", "10.0.0.1:443"}, "pkg.example", "10.0.0.1", true},
		{[]string{"localhost"}, "localhost", "::1", true},
		{[]string{"localhost"}, "localhost", "10.0.0.1", false},
		{[]string{"[::1]:443"}, "::1", "::1", true},
	} {
		hosts, err := parseHosts(tc.listed)
		if err != nil {
			t.Fatal(err)
		}
		p := &proxy{hosts: hosts}
		p.lookup = func(_ context.Context, _, name string) ([]netip.Addr, error) {
			if !p.lists(name, "443") {
				t.Errorf("%s was looked up, though it is not listed", name)
			}
			return []netip.Addr{netip.MustParseAddr(tc.address)}, nil
		}
		if _, err := p.resolve(t.Context(), tc.name, "443"); (err == nil) != tc.allowed {
			t.Errorf("%v: %s at %s: %v", tc.listed, tc.name, tc.address, err)
		}
	}
}

func TestAHostIsANameAndPerhapsAPort(t *testing.T) {
	for _, entry := range []string{"", "https://pkg.example", "pkg.example/path", "*.example", "pkg.example:http", "pkg.example:70000"} {
		if _, err := parseHosts([]string{entry}); err == nil {
			t.Errorf("%q was taken", entry)
		}
	}
}
