package inbox

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// plain reads text that may have a BOM, be UTF-16, or end its lines with CRLF.
func plain(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return strings.ReplaceAll(strings.ToValidUTF8(string(text), "\uFFFD"), "\r\n", "\n")
}

// paragraphs joins those that are not empty.
func paragraphs(first, second string) string {
	return strings.TrimSpace(strings.TrimSpace(first) + "\n\n" + second)
}

// split cuts text into parts of at most so many UTF-16 units, at a line's or a word's end where one is near.
func split(text string, most int) (parts []string) {
	for text != "" {
		end, units := len(text), 0
		for i, r := range text {
			if units += utf16.RuneLen(r); units > most {
				end = i
				if line := strings.LastIndexByte(text[:i], '\n'); line > i/2 {
					end = line + 1
				} else if word := strings.LastIndexByte(text[:i], ' '); word > i/2 {
					end = word + 1
				}
				break
			}
		}
		if strings.TrimSpace(text[:end]) != "" {
			parts = append(parts, text[:end])
		}
		text = text[end:]
	}
	return parts
}

// inParts sends a text that may be longer than one message.
func inParts(text string, most int, send func(part string) error) error {
	const mostParts = 10
	parts := split(text, most)
	if len(parts) > mostParts {
		return Refused(fmt.Sprintf("it would take %d messages of %d characters: shorten it to %d", len(parts), most, mostParts))
	}
	for i, part := range parts {
		if err := send(part); err != nil && i > 0 {
			return fmt.Errorf("only %d of its %d parts left: %w", i, len(parts), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
