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

// A lockedCart is the notes of a checkout in progress, with the lock on the cart.
// The lock excludes all other tools and servers that share the home, so two
// additions never lose one, and no tool slips in between a last read and a payment.
type lockedCart struct {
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

func (v *visit) notesPath() string { return filepath.Join(v.pack.StateDir(), "checkout.json") }

// readNotes takes notes that cannot be read for none, which allows nothing.
func (v *visit) readNotes() notes {
	var n notes
	if data, err := os.ReadFile(v.notesPath()); err != nil || json.Unmarshal(data, &n) != nil || n.Format != notesFormat {
		return notes{Format: notesFormat}
	}
	return n
}

func (v *visit) lockCart(ctx context.Context) (*lockedCart, error) {
	unlock, err := vault.Lock(ctx, v.notesPath()+".lock")
	if err != nil {
		return nil, fmt.Errorf("the checkout cannot be locked: %w", err)
	}
	return &lockedCart{v.notesPath(), unlock, v.readNotes()}, nil
}

func (locked *lockedCart) save() error {
	data, err := json.Marshal(locked.notes)
	if err == nil {
		err = vault.WriteFile(locked.path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("the state of the checkout cannot be saved: %w", err)
	}
	return nil
}

// void ends the latest preview, if there is one.
func (locked *lockedCart) void() error {
	if locked.Ticket == nil {
		return nil
	}
	locked.Ticket = nil
	return locked.save()
}

// on returns the choices made on a cart.
func (n notes) on(cart upstream.ID) choices {
	if n.Choices.CartID != cart {
		return choices{CartID: cart}
	}
	return n.Choices
}

// choose changes the choices made on a cart, which also ends the preview.
func (locked *lockedCart) choose(cart upstream.ID, change func(*choices)) error {
	locked.Choices, locked.Ticket = locked.on(cart), nil
	change(&locked.Choices)
	return locked.save()
}
