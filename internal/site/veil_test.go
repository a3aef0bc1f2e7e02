package site

import "testing"

func TestAVeilMasksWhatTheExcerptLacks(t *testing.T) {
	veil := veilOver("Fix the parser. My landlord is Bob Zebedee, of flat 7.\nКвартира холодная. 房东很吵", "Fix the parser.…")
	for text, want := range map[string]string{
		"I will fix the parser, as it is.":   "I will fix the parser, as it is.",
		"My landlord is Bob Zebedee, of him": "[private] him",
		"grep -r ZEBEDEE_name src":           "grep -r [private]_name src",
		`{"text": "Hello\nZebedee \u623f"}`:  `{"text": "Hello\n[private]"}`,
		"квартира\nlandlord":                 "[private]\n[private]",
		"他说房东来了":                             "他说[private]来了",
	} {
		if got := veil.Over(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if veilOver("Fix  the\nparser", "fix the parser") != nil {
		t.Error("a text that is its own excerpt has a veil")
	}
}
