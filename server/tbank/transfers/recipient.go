package transfers

import (
	"context"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payeeapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// normalPhone returns a Russian number as +7 and ten digits.
func normalPhone(text string) (string, error) {
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
	switch hasCountry := strings.Contains(text, "+"); { // +8… and +9… are other countries
	case len(digits) == 10 && digits[0] == '9' && !hasCountry:
		return "+7" + digits, nil
	case len(digits) == 11 && (digits[0] == '7' || digits[0] == '8' && !hasCountry):
		return "+7" + digits[1:], nil
	}
	return "", server.Errorf("INVALID_PHONE", "That is not a Russian phone number. Write it as +7 and ten digits.")
}

// A candidate is one bank at which a phone number takes transfers.
type candidate struct {
	Bank    server.Text `json:"bank"`
	Name    server.Text `json:"name"`
	InBank  bool        `json:"in_t_bank"`
	Default bool        `json:"default"`
	LinkID  upstream.ID `json:"pointer_link_id"`
	// Fields are the providerFields of a transfer to it.
	Fields map[string]string `json:"provider_fields"`

	takesMessage bool
}

const (
	fieldName   = "maskedFIO"
	fieldMember = "bankMemberId"
	// phonePointer is the pointerType of a payment. The lookup calls the same thing "phone".
	phonePointer = "8276"
)

func newCandidate(phone, workflow, bankName string, link upstream.ID, isDefault, takesMessage upstream.Optional[bool]) candidate {
	return candidate{
		Bank: server.Text(bankName), InBank: workflow == "TinkoffInner", Default: isDefault.Or(false), LinkID: link, takesMessage: takesMessage.Or(true),
		Fields: map[string]string{"pointerType": phonePointer, "pointer": phone, "pointerLinkId": string(link)},
	}
}

// show takes in one of the bank's display fields.
func (c *candidate) show(name, value string) {
	if value != "" && (name == fieldName || name == fieldMember && !c.InBank) {
		c.Fields[name] = value
	}
	c.Name = server.Text(c.Fields[fieldName])
}

// candidates needs both lookups: the one for SBP leaves T-Bank out, whatever it is asked.
func (t tools) candidates(ctx context.Context, phone string) ([]candidate, error) {
	inner, err := payeeapi.New(t.Upstream).TransferRecipientsInner(ctx, payeeapi.TransferRecipientsInnerArgs{Phone: phone})
	if err != nil {
		return nil, err
	}
	outer, err := payeeapi.New(t.Upstream).TransferRecipientsSBP(ctx, payeeapi.TransferRecipientsSBPArgs{Phone: phone})
	if err != nil {
		return nil, err
	}
	var all []candidate
	add := func(c candidate) {
		if !slices.ContainsFunc(all, func(other candidate) bool { return other.LinkID == c.LinkID }) {
			all = append(all, c)
		}
	}
	for _, r := range inner {
		c := newCandidate(phone, r.Workflow, r.Bank, r.LinkID, r.Default, r.MessageAllowed)
		for _, f := range r.Fields {
			c.show(f.Name, f.Value)
		}
		add(c)
	}
	for _, r := range outer {
		c := newCandidate(phone, r.Workflow, r.Bank, r.LinkID, r.Default, r.MessageAllowed)
		for _, f := range r.Fields {
			c.show(f.Name, f.Value)
		}
		add(c)
	}
	return all, nil
}

type resolveArgs struct {
	Phone string `json:"phone" max:"40"`
}

type candidateList struct {
	Phone      string      `json:"phone"`
	Candidates []candidate `json:"candidates"`
}

func (t tools) resolve(ctx context.Context, a resolveArgs) (candidateList, error) {
	phone, err := normalPhone(a.Phone)
	if err != nil {
		return candidateList{}, err
	}
	return bank.Do(ctx, t.Session, bank.Client, func(ctx context.Context) (candidateList, error) {
		all, err := t.candidates(ctx, phone)
		return candidateList{phone, all}, err
	})
}
