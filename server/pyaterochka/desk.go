package pyaterochka

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A desk is what kalka remembers of a checkout in progress. Whoever has it open
// has the cart to themselves, among all the servers that share a home: so two
// additions never lose one, and no tool slips in between a last read and a payment.
type desk struct {
	path  string
	close func()
	notes
}

const notesFormat = 1

// notes are stored in checkout.json. They hold no secret and nothing personal.
type notes struct {
	Format  int     `json:"format"`
	Choices choices `json:"choices,omitzero"`
	Ticket  *ticket `json:"preview,omitzero"`
}

// choices are what tools have set on one cart. They are the defaults for the fields that
// an account's cart does not show.
type choices struct {
	CartID       upstream.ID `json:"cart_id"`
	MethodID     upstream.ID `json:"payment_method_id,omitzero"`
	DeliveryType string      `json:"delivery_type,omitzero"`
	IntervalID   upstream.ID `json:"interval_id,omitzero"`
	Flat         bool        `json:"flat,omitzero"`
}

func (v *visit) deskPath() string { return filepath.Join(v.pack.StateDir(), "checkout.json") }

// readNotes takes notes that cannot be read for none, which allows nothing.
func (v *visit) readNotes() notes {
	var n notes
	if data, err := os.ReadFile(v.deskPath()); err != nil || json.Unmarshal(data, &n) != nil || n.Format != notesFormat {
		return notes{Format: notesFormat}
	}
	return n
}

func (v *visit) openDesk(ctx context.Context) (*desk, error) {
	unlock, err := vault.Lock(ctx, v.deskPath()+".lock")
	if err != nil {
		return nil, fmt.Errorf("the checkout cannot be locked: %w", err)
	}
	return &desk{v.deskPath(), unlock, v.readNotes()}, nil
}

func (d *desk) save() error {
	data, err := json.Marshal(d.notes)
	if err == nil {
		err = vault.WriteFile(d.path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("the state of the checkout cannot be saved: %w", err)
	}
	return nil
}

// void ends the latest preview, if there is one.
func (d *desk) void() error {
	if d.Ticket == nil {
		return nil
	}
	d.Ticket = nil
	return d.save()
}

// on returns the choices made on a cart.
func (n notes) on(cart upstream.ID) choices {
	if n.Choices.CartID != cart {
		return choices{CartID: cart}
	}
	return n.Choices
}

// choose changes the choices made on a cart, which also ends the preview.
func (d *desk) choose(cart upstream.ID, change func(*choices)) error {
	d.Choices, d.Ticket = d.on(cart), nil
	change(&d.Choices)
	return d.save()
}
