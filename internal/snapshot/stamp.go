package snapshot

import (
	"encoding/json"
	"strings"
	"time"

	"sezwho/internal/model"
)

// StampFile is at the top of each copy.
const StampFile = ".sezwho-snapshot.json"

// Stamp says what a copy is a copy of.
type Stamp struct {
	Commit   model.OID `json:"commit"`
	CopiedAt time.Time `json:"copied_at"`
}

// ParseStamp returns nil for anything but a stamp, so that no other text of the file gets out.
func ParseStamp(text string) *Stamp {
	var s Stamp
	if json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &s) != nil || len(s.Commit) != 40 && len(s.Commit) != 64 || strings.Trim(string(s.Commit), "0123456789abcdef") != "" {
		return nil
	}
	return &s
}
