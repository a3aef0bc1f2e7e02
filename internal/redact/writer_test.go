package redact

import (
	"slices"
	"strings"
	"testing"
)

func TestWriterRedactsAcrossPieces(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	key := "-----BEGIN RSA PRIVATE" + " KEY-----\n" + strings.Repeat(strings.Repeat("MIIEowIB", 8)+"\n", 20) + "-----END RSA PRIVATE" + " KEY-----\n"
	for _, c := range []struct {
		text  string
		sizes []int
	}{
		{"before " + token + "\n" + key + "after " + token, []int{1, 7, 100, 4096}},
		{strings.Repeat("one long line, "+token+" ", 50_000), []int{32 << 10}},
	} {
		for _, size := range c.sizes {
			var got strings.Builder
			w := NewWriter(&got)
			for piece := range slices.Chunk([]byte(c.text), size) {
				_, _ = w.Write(piece)
				if len(w.held) > 2<<20 {
					t.Fatalf("%d bytes are held", len(w.held))
				}
			}
			if err := w.Close(); err != nil || got.String() != Text(c.text) {
				t.Errorf("in pieces of %d: %.300q, %v", size, got.String(), err)
			}
		}
	}
}
