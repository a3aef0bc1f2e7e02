package tidy

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

const bom = "\ufeff"

// End is one end of a log.
type End string

// The ends at which a log may have its newest entry.
const (
	First End = "first"
	Last  End = "last"
)

// LogRules say which of a log's entries are old.
type LogRules struct {
	Keep *int
	// Newest is read from the dates in the headings if it is empty.
	Newest End
	// Level is that of the entries' headings, or zero to find it.
	Level int
}

// heading starts a section, which ends at the next one of its level or above.
type heading struct {
	offset, level int
	// date is YYYY-MM-DD, with the digits of any time after it.
	text, date string
}

// headings finds those that start with #, outside code, comments and front matter.
func headings(text string) (found []heading) {
	title := regexp.MustCompile(`^ {0,3}(#{1,6})[ \t]+(.*)`)
	fence := regexp.MustCompile("^\\s*(?:[-*+] +)?(?:(```+)[^`]*|(~~~+).*)$")
	date := regexp.MustCompile(`(\d{4}-\d\d-\d\d)(?:\D{1,4}?(\d\d?):(\d\d))?`)
	offset, closes := 0, func(string) bool { return false }
	inside := false
	for raw := range strings.Lines(text) {
		line := strings.TrimRight(raw, " \t\r\n")
		if inside {
			inside = !closes(strings.TrimSpace(line))
		} else if m := fence.FindStringSubmatch(line); m != nil {
			mark := m[1] + m[2]
			inside, closes = true, func(l string) bool { return strings.HasPrefix(l, mark) && strings.Trim(l, mark[:1]) == "" }
		} else if offset == 0 && line == "---" {
			inside, closes = true, func(l string) bool { return l == "---" }
		} else if strings.HasPrefix(line, "<!--") && !strings.Contains(line, "-->") {
			inside, closes = true, func(l string) bool { return strings.Contains(l, "-->") }
		} else if m := title.FindStringSubmatch(line); m != nil {
			h := heading{offset: offset, level: len(m[1]), text: m[2]}
			if d := date.FindStringSubmatch(h.text); d != nil {
				h.date = d[1] + strings.Repeat("0", len(d[2])%2) + d[2] + d[3]
			}
			found = append(found, h)
		}
		offset += len(raw)
	}
	return found
}

// pick returns the headings that start entries. Where some have dates, one without is a standing section.
func (r LogRules) pick(all []heading) []heading {
	at := func(level int, dated bool) []heading {
		return slices.DeleteFunc(slices.Clone(all), func(h heading) bool {
			return h.level != level || r.Level != 0 && h.level != r.Level || dated && h.date == ""
		})
	}
	for _, want := range []struct {
		dated bool
		least int
	}{{true, 2}, {true, 1}, {false, 2}, {false, 1}} {
		for level := 1; level <= 6; level++ {
			// A lone heading of the top level is the log's title.
			if entries := at(level, want.dated); len(entries) >= want.least && (level > 1 || r.Level == 1 || len(entries) > 1) {
				return entries
			}
		}
	}
	return nil
}

func newest(entries []heading) (End, error) {
	var rises, falls bool
	for i, h := range entries[1:] {
		n := min(len(h.date), len(entries[i].date))
		order := cmp.Compare(h.date[:n], entries[i].date[:n])
		rises, falls = rises || order > 0, falls || order < 0
	}
	if rises == falls {
		return "", errors.New("its headings do not show which end is the newest: give --newest first or --newest last")
	} else if rises {
		return Last, nil
	}
	return First, nil
}

// divide parts a log into what stays and its old entries. Each byte goes to one of the two.
func (r LogRules) divide(log string) (stays, old string, titles []string, err error) {
	text := strings.TrimPrefix(log, bom)
	all := headings(text)
	entries := r.pick(all)
	switch {
	case *r.Keep < 0 || r.Level < 0 || r.Level > 6 || r.Newest != "" && r.Newest != First && r.Newest != Last:
		return "", "", nil, errors.New("--keep takes 0 or more, --level 1 to 6, and --newest first or last")
	case len(all) == 0 && strings.ContainsRune(text, 0):
		return "", "", nil, errors.New("it is not UTF-8: save it as UTF-8 and try again")
	case len(entries) == 0 && len(all) == 0 && strings.TrimSpace(text) != "":
		return "", "", nil, errors.New("it has no entries: each must start with a heading, such as ## 2026-08-07")
	case len(entries) <= *r.Keep:
		return log, "", nil, nil
	case r.Newest == "" && *r.Keep > 0:
		if r.Newest, err = newest(entries); err != nil {
			return "", "", nil, err
		}
	}
	if r.Newest == First {
		entries = entries[*r.Keep:]
	} else {
		entries = entries[:len(entries)-*r.Keep]
	}
	var kept, moved strings.Builder
	kept.WriteString(log[:len(log)-len(text)])
	at := 0
	for _, entry := range entries {
		for len(all) > 0 && (all[0].offset <= entry.offset || all[0].level > entry.level) {
			all = all[1:]
		}
		kept.WriteString(text[at:entry.offset])
		if at = len(text); len(all) > 0 {
			at = all[0].offset
		}
		moved.WriteString(text[entry.offset:at])
		titles = append(titles, entry.text)
	}
	return kept.String() + text[at:], moved.String(), titles, nil
}
