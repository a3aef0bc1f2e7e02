package model

import "time"

// OrderNoun is the subject of what a listed sender told sezwho to do.
const OrderNoun Noun = "order"

// OrderID is the digest of the message that gave the order, so that one message is one order.
type OrderID string

// Subject is the subject of the order's events.
func (id OrderID) Subject() Subject { return OrderNoun.Subject(string(id)) }

// Verb is what an order asks for.
type Verb string

// The orders.
const (
	OrderStop   Verb = "stop"
	OrderResume Verb = "resume"
	OrderStatus Verb = "status"
	OrderAccept Verb = "accept"
	OrderAnswer Verb = "answer"
)

// Order is a listed sender's command, on its way from received to acknowledged.
type Order struct {
	ID OrderID `json:"id"`
	Ordered
	Position int64 `json:"position"`
	// Begun is where the log stood when sezwho set about it.
	Begun int64 `json:"begun,omitempty"`
	// Outcome is what the sender is told. It is empty until the order has been carried out or refused.
	Outcome      string     `json:"outcome,omitempty"`
	Acknowledged bool       `json:"acknowledged,omitempty"`
	Conflicts    []Conflict `json:"conflicts,omitempty"`
}

// Active implements Record.
func (o *Order) Active() bool { return !o.Acknowledged }

type orderChange interface {
	Body
	apply(*Order, Event) error
}

// Fold applies the order's next event, as Task.Fold does.
func (o *Order) Fold(e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	}
	return fold[orderChange](o, &o.Conflicts, e, &Ordered{}, &OrderBegun{}, &OrderEnded{}, &OrderAcknowledged{})
}

// Ordered records an order. Its words are in the private store.
type Ordered struct {
	Inbox  InboxName `json:"inbox"`
	Sender string    `json:"sender"`
	Verb   Verb      `json:"verb"`
	// Task is as the sender wrote it.
	Task TaskID `json:"task,omitempty"`
	// Received is when the message came, which may be long before it was read.
	Received time.Time `json:"received,omitzero"`
}

// Kind implements Body.
func (Ordered) Kind() EventKind { return "order.received" }

func (b Ordered) apply(o *Order, e Event) error {
	if o.Position > 0 {
		return refuse("the order was received already")
	}
	o.Ordered, o.Position = b, e.Lamport
	return nil
}

// OrderBegun comes before the act, so that after a kill the log shows whether that happened.
type OrderBegun struct{}

// Kind implements Body.
func (OrderBegun) Kind() EventKind { return "order.begun" }

func (OrderBegun) apply(o *Order, e Event) error {
	o.Begun = e.Lamport
	return nil
}

// OrderEnded records what came of an order.
type OrderEnded struct {
	Outcome string `json:"outcome"`
}

// Kind implements Body.
func (OrderEnded) Kind() EventKind { return "order.ended" }

func (b OrderEnded) apply(o *Order, _ Event) error {
	o.Outcome = b.Outcome
	return nil
}

// OrderAcknowledged records that the sender was told the outcome, or can never be.
type OrderAcknowledged struct {
	// Undelivered is why not.
	Undelivered string `json:"undelivered,omitempty"`
}

// Kind implements Body.
func (OrderAcknowledged) Kind() EventKind { return "order.acknowledged" }

func (OrderAcknowledged) apply(o *Order, _ Event) error {
	o.Acknowledged = true
	return nil
}
