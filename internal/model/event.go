package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
)

// EventVersion is the event format that this release writes and folds.
const EventVersion = 1

// Hash is a SHA-256 in hex.
type Hash string

// HashOf hashes bytes. An event's id is the hash of its stored bytes.
func HashOf(data []byte) Hash {
	sum := sha256.Sum256(data)
	return Hash(hex.EncodeToString(sum[:]))
}

// WriterID names one database's chain of events.
type WriterID string

// Event is one immutable fact.
type Event struct {
	Version int      `json:"v"`
	Writer  WriterID `json:"writer"`
	// Seq counts the writer's events from 1.
	Seq int64 `json:"seq"`
	// Prev is the id of the writer's previous event.
	Prev Hash `json:"prev"`
	// Lamport is one more than the highest that the writer had seen.
	Lamport int64           `json:"lamport"`
	Time    time.Time       `json:"time"`
	Actor   Actor           `json:"actor"`
	Subject Subject         `json:"subject"`
	Kind    EventKind       `json:"kind"`
	Body    json.RawMessage `json:"body"`
	Pointer *Pointer        `json:"pointer,omitempty"`

	// ID is derived from the stored bytes, so it is not among them.
	ID Hash `json:"-"`
	// Elsewhere names the machine, if another clone wrote the event. Untrusted is set unless
	// the operator here trusts that. Both come from the store, and never from the event's own word.
	Elsewhere MachineID `json:"-"`
	Untrusted bool      `json:"-"`
}

// ParseEvent reads an event from its stored bytes.
func ParseEvent(stored []byte) (Event, error) {
	var e Event
	err := json.Unmarshal(stored, &e)
	e.ID = HashOf(stored)
	return e, err
}

// CompareEvents is the order of the fold. The wall clock only breaks ties
// between writers.
func CompareEvents(a, b Event) int {
	return cmp.Or(cmp.Compare(a.Lamport, b.Lamport), a.Time.Compare(b.Time),
		cmp.Compare(a.Writer, b.Writer), cmp.Compare(a.ID, b.ID))
}

// Pointer locates the line of a log that an event came from.
type Pointer struct {
	Location string `json:"location"`
	Message  string `json:"message,omitempty"`
	LineHash Hash   `json:"line_hash"`
}

// Role is what an actor may write.
type Role string

// Only Sezwho can verify, and only an Operator can decide.
const (
	Operator Role = "operator"
	Agent    Role = "agent"
	Sezwho   Role = "sezwho"
)

// Actor is who an event is from.
type Actor struct {
	Role Role   `json:"role"`
	Name string `json:"name,omitempty"`
	Run  RunID  `json:"run,omitempty"`
}

// Subject is the one thing that an event is about, as "noun/id". Subjects
// fold independently of each other.
type Subject string

// Noun is the kind of a subject.
type Noun string

// The kinds of subject.
const (
	TaskNoun    Noun = "task"
	RunNoun     Noun = "run"
	WriterNoun  Noun = "writer"
	ProjectNoun Noun = "project"
)

// Subject names one thing of this kind.
func (n Noun) Subject(id string) Subject { return Subject(string(n) + "/" + id) }

// Split returns a subject's kind and id.
func (s Subject) Split() (Noun, string) {
	noun, id, _ := strings.Cut(string(s), "/")
	return Noun(noun), id
}

// EventKind says what an event's body holds.
type EventKind string

// Body is the content of an event of one kind.
type Body interface {
	Kind() EventKind
}

// WriterStarted opens each chain, and names the key that signs its heads.
type WriterStarted struct {
	PublicKey []byte `json:"public_key"`
	// Replaces is the writer whose chain was found damaged, if any.
	Replaces WriterID `json:"replaces,omitempty"`
}

// Kind implements Body.
func (WriterStarted) Kind() EventKind { return "writer.started" }
