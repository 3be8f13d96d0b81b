package tickets

import (
	"cmp"
	"context"
	"strings"

	"rsc.io/qr"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type ticketArgs struct {
	OrderID upstream.ID `json:"order_id"`
}

type ticket struct {
	OrderID   upstream.ID     `json:"order_id"`
	Status    server.Text     `json:"status,omitzero"`
	Event     server.Text     `json:"event,omitzero"`
	Venue     server.Text     `json:"venue,omitzero"`
	Hall      server.Text     `json:"hall,omitzero"`
	Partner   server.Text     `json:"partner,omitzero"`
	Code      server.Text     `json:"reservation_code,omitzero"`
	QR        server.LongText `json:"qr,omitzero"`
	Barcode   server.Text     `json:"barcode_type,omitzero"`
	PDFURL    server.LongText `json:"pdf_url,omitzero"`
	TicketURL server.LongText `json:"ticket_url,omitzero"`
	Note      string          `json:"note"`
}

func (t tools) ticket(ctx context.Context, a ticketArgs) (ticket, error) {
	row, found, err := t.feedRow(ctx, a.OrderID)
	if err != nil {
		return ticket{}, err
	}
	if !found {
		return ticket{}, server.Errorf("NO_TICKET", "The bank does not list that order. It may be unpaid, or its payment may not have come through yet.").
			Then("If it was just paid, try again in a minute. Do not pay again.")
	}
	out := ticket{
		OrderID: a.OrderID, Status: bank.Text(row.Status), Event: bank.Text(row.Event), Venue: cmp.Or(bank.Text(row.Venue), bank.Text(row.ForeignVenue)),
		Hall: bank.Text(row.Hall), Partner: bank.Text(row.Partner), Code: bank.Text(row.Code), QR: server.LongText(bank.Text(row.QR)), Barcode: bank.Text(row.Barcode),
		PDFURL: server.LongText(row.PDFURL.Or("")), TicketURL: server.LongText(row.TicketURL.Or("")),
	}
	switch {
	case isCancelled(string(out.Status)):
		out.Note = "The order has been cancelled, so no image is drawn: its ticket is void."
	case out.QR != "":
		out.Note = attachQR(ctx, out)
	case out.Code != "" || out.PDFURL != "" || out.TicketURL != "":
		out.Note = "The bank gives no QR code: some partners have none, and it can lag behind payment. Show the reservation code, or the linked ticket, at the door."
	default:
		out.Note = "The bank gives no code for this order. If it is a ticket that was just paid, try again in a minute."
	}
	return out, nil
}

// attachQR draws the bank's text exactly, and says what the image is.
func attachQR(ctx context.Context, t ticket) string {
	code, err := qr.Encode(string(t.QR), qr.M)
	if err != nil {
		return "The bank's text is too long for a QR code. Show the ticket from the app."
	}
	server.AttachImage(ctx, "image/png", code.PNG())
	if t.Barcode != "" && !strings.Contains(strings.ToUpper(string(t.Barcode)), "QR") {
		return "The image is qr as a QR code, but the bank names another barcode_type, and the venue's scanner may want that. Keep the app at hand."
	}
	return "The image is the ticket's QR code. Anyone who has it can use the ticket."
}
