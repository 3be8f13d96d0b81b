package tickets

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"rsc.io/qr"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/pay"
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
	// Many clients show the person no image, so the code is also in File or, failing that, in Drawing.
	File    string `json:"qr_file,omitzero"`
	Drawing string `json:"qr_drawing,omitzero"`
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
	if paymentID := bank.Text(row.PaymentID); paymentID != "" {
		pay.NotePaid(ctx, t.Session, a.OrderID, string(paymentID))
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
		t.attachQR(ctx, &out)
	case out.Code != "" || out.PDFURL != "" || out.TicketURL != "":
		out.Note = "The bank gives no QR code: some partners have none, and it can lag behind payment. Show the reservation code, or the linked ticket, at the door."
	default:
		out.Note = "The bank gives no code for this order. If it is a ticket that was just paid, try again in a minute."
	}
	return out, nil
}

// attachQR draws the bank's text exactly, and says what the image is and where else it can be seen.
func (t tools) attachQR(ctx context.Context, out *ticket) {
	code, err := qr.Encode(string(out.QR), qr.M)
	if err != nil {
		out.Note = "The bank's text is too long for a QR code. Show the ticket from the app."
		return
	}
	picture := code.PNG()
	server.AttachImage(ctx, "image/png", picture)
	out.Note = "The image is the ticket's QR code. Anyone who has it can use the ticket."
	if out.Barcode != "" && !strings.Contains(strings.ToUpper(string(out.Barcode)), "QR") {
		out.Note = "The image is qr as a QR code, but the bank names another barcode_type, and the venue's scanner may want that. Keep the app at hand."
	}

	out.File, err = t.saveQR(out.OrderID, picture)
	if err == nil {
		out.Note += " The user may not see images here: tell them that it is saved as qr_file."
		return
	}
	if code.Size <= maxDrawn {
		out.Drawing = drawQR(code)
		out.Note += " The user may not see images here: show them qr_drawing exactly, in a code block."
	}
	out.Note += " To get it as a file, they need a folder that can be written to: " + t.Pack.Command("config", bank.SettingDownloads, "FOLDER")
}

// saveQR puts a picture in the download folder, and returns its path. The name has
// a digest of the picture, so a file of that name is this very picture.
func (t tools) saveQR(order upstream.ID, picture []byte) (string, error) {
	to, err := t.Destination(bank.SaveArgs{Overwrite: true})
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(picture)
	saved, err := to.Save(fmt.Sprintf("ticket-%s-%x.png", order, digest[:4]), picture)
	return saved.Path, err
}

// maxDrawn is the side, in modules, of the largest code that fits a terminal with its margin.
const maxDrawn = 73

// drawQR draws a code in text, two rows to a line, as light marks on a dark ground.
func drawQR(code *qr.Code) string {
	const margin = 2
	var text strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		for x := -margin; x < code.Size+margin; x++ {
			switch upper, lower := code.Black(x, y), code.Black(x, y+1); {
			case upper && lower:
				text.WriteString(" ")
			case upper:
				text.WriteString("▄")
			case lower:
				text.WriteString("▀")
			default:
				text.WriteString("█")
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}
