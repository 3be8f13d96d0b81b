// Package documents is the toolset that reads the identity documents,
// certificates, insurance policies and receipts that T-Bank keeps.
//
// It is not for use outside kalka.
package documents

import (
	"bytes"
	"cmp"
	"context"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/profileapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// New returns the domain.
func New(s *bank.Session) bank.Domain {
	t := tools{s}
	return bank.Domain{
		Name: "documents", About: "Documents, certificates, policies and receipts",
		Tools: []server.Tool{
			server.NewTool(server.Spec{Name: "documents", Effect: contracts.Read, NoPartial: true,
				Description: "The identity documents that the bank keeps: passport, licence, SNILS, INN and others. Numbers are shown in full, so ask only for the kind needed."}, bank.Reading(s, bank.Client, t.identity)),
			server.NewTool(server.Spec{Name: "bank_documents", Effect: contracts.Read,
				Description: "The certificates that the user has ordered from the bank. They can be downloaded only in its app."}, bank.Reading(s, bank.Bearer, t.certificates)),
			server.NewTool(server.Spec{Name: "insurance_policies", Effect: contracts.Read,
				Description: "The user's active insurance policies."}, bank.Reading(s, bank.Bearer, t.policies)),
			server.NewTool(server.Spec{Name: "payment_receipt", Effect: contracts.Read, Local: true, Destructive: true,
				Description: "Save a payment's PDF receipt in the download folder. payment_id comes from a payment or an order: an operation's id is another number."}, t.receipt),
		},
		Flows: []bank.Flow{{
			Title:    "Documents and receipts",
			Keywords: "document documents passport licence license receipt certificate insurance policy документ документы паспорт загранпаспорт права снилс инн чек справка справки страховка полис",
			Text: "documents(kind) gives one kind of identity document; relatives' are hidden unless include_others. bank_documents lists ordered certificates, and insurance_policies the policies. " +
				"payment_receipt saves a PDF and returns its path. It needs a payment_id, which some rows of list_operations have, and a download folder that only the user can set.",
		}},
	}
}

type tools struct{ *bank.Session }

type certificate struct {
	ID       server.Text `json:"id,omitzero"`
	Title    server.Text `json:"title"`
	Subtitle server.Text `json:"subtitle,omitzero"`
	Note     server.Text `json:"note,omitzero"`
	Created  string      `json:"created,omitzero"`
}

type certificateList struct {
	Documents []certificate `json:"documents"`
}

func (t tools) certificates(ctx context.Context, _ struct{}) (certificateList, error) {
	rows, err := profileapi.New(t.Upstream).BankDocuments(ctx)
	var out certificateList
	for _, row := range rows {
		out.Documents = append(out.Documents, certificate{
			cmp.Or(bank.Text(row.UUID), bank.Text(row.ID)), server.Text(row.Title), bank.Text(row.Subtitle), bank.Text(row.Note), bank.Millis(row.Created.Or(0)),
		})
	}
	return out, err
}

type receiptArgs struct {
	PaymentID upstream.ID `json:"payment_id" pattern:"[A-Za-z0-9_-]+"`
	bank.SaveArgs
}

func (t tools) receipt(ctx context.Context, a receiptArgs) (bank.Saved, error) {
	to, err := t.Destination(a.SaveArgs)
	if err != nil {
		return bank.Saved{}, err
	}
	answer, err := bank.Do(ctx, t.Session, bank.Bearer, func(ctx context.Context) (upstream.Response, error) {
		return payapi.New(t.Upstream).PaymentReceipt(ctx, payapi.PaymentReceiptArgs{PaymentID: a.PaymentID})
	})
	if err != nil {
		return bank.Saved{}, err
	}
	if !bytes.HasPrefix(answer.Body, []byte("%PDF")) {
		return bank.Saved{}, server.Errorf(upstream.ServiceError, "Nothing was saved: the bank's answer is not a PDF. Check that this is a payment's id.")
	}
	return to.Save("receipt-"+string(a.PaymentID)+".pdf", answer.Body)
}
