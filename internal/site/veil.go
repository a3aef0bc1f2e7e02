package site

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Veil masks the words that a private text has and its excerpt has not. A nil one masks nothing.
type Veil struct {
	// words are those to mask. pairs are all that stand side by side in the private text.
	words map[string]bool
	pairs map[[2]string]bool
}

// word takes an escape of JSON's apart from what follows it, and each letter of a script that has no spaces as a word.
var word = sync.OnceValue(func() *regexp.Regexp {
	const unspaced = `\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}`
	return regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\[nrt]|[` + unspaced + `]|(?:[^\PL` + unspaced + `]|[\pN\pM])+`)
})

// wordsOf returns a text's words in lower case, and where each is.
func wordsOf(text string) (words []string, at [][]int) {
	for _, span := range word().FindAllStringIndex(text, -1) {
		if found := text[span[0]:span[1]]; found[0] != '\\' || found[1] == 'u' {
			words, at = append(words, strings.ToLower(found)), append(at, span)
		}
	}
	return words, at
}

func veilOver(private, public string) *Veil {
	v := &Veil{map[string]bool{}, map[[2]string]bool{}}
	words, _ := wordsOf(private)
	for i, w := range words {
		if v.words[w] = true; i > 0 {
			v.pairs[[2]string{words[i-1], w}] = true
		}
	}
	words, _ = wordsOf(public)
	for _, w := range words {
		delete(v.words, w)
	}
	if len(v.words) == 0 {
		return nil
	}
	return v
}

// Over leaves a short word that stands alone, since masking each "the" would leave nothing to read.
func (v *Veil) Over(text string) string {
	const mask, short = "[private]", 3
	if v == nil {
		return text
	}
	var shown strings.Builder
	words, at := wordsOf(text)
	done, last := 0, -2
	for i, w := range words {
		quoted := i > 0 && v.pairs[[2]string{words[i-1], w}] || i+1 < len(words) && v.pairs[[2]string{w, words[i+1]}]
		if w[0] != '\\' && (!v.words[w] || !quoted && utf8.RuneCountInString(w) <= short) {
			continue
		}
		if between := text[done:at[i][0]]; last != i-1 || strings.Contains(between, "\n") {
			shown.WriteString(between + mask)
		}
		done, last = at[i][1], i
	}
	return shown.String() + text[done:]
}
