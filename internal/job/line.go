package job

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode"
)

// numbers returns those of one line of metrics, with the keys of nested objects joined by dots. It is nil if the line is no object.
func numbers(line string) map[string]float64 {
	found := map[string]float64{}
	if !collect(found, "", quoteBareWords(line)) {
		return nil
	}
	return found
}

func collect(found map[string]float64, prefix string, object []byte) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || fields == nil {
		return false
	}
	for key, raw := range fields {
		if raw[0] == '{' && strings.Count(prefix, ".") < 4 {
			collect(found, prefix+key+".", raw)
			continue
		}
		text := strings.Trim(string(raw), `"`)
		if strings.EqualFold(text, "-nan") {
			text = "nan"
		}
		// A bare number that is too large has overflowed. A quoted one is more likely an id, such as "12e4567".
		if value, err := strconv.ParseFloat(text, 64); err == nil || errors.Is(err, strconv.ErrRange) && raw[0] != '"' {
			found[prefix+key] = value
		}
	}
	return true
}

// quoteBareWords turns the NaN and Infinity that Python and C print, and that JSON lacks, into strings.
func quoteBareWords(line string) []byte {
	out := make([]byte, 0, len(line)+8)
	for i := 0; i < len(line); {
		end := i + 1
		if line[i] == '"' {
			for ; end < len(line) && line[end] != '"'; end++ {
				if line[end] == '\\' {
					end++
				}
			}
			end = min(end+1, len(line))
		} else if strings.IndexByte("+-NnIi", line[i]) >= 0 {
			for end < len(line) && unicode.IsLetter(rune(line[end])) {
				end++
			}
		}
		switch word := line[i:end]; {
		case len(word) > 2 && word[0] != '"' && word != "null":
			out = append(append(append(out, '"'), word...), '"')
		default:
			out = append(out, word...)
		}
		i = end
	}
	return out
}
