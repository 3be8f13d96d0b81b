package cards

import (
	"context"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/accountapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/cardapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

const settingReveal = "cards.reveal"

type requisitesArgs struct {
	ucidArgs
	Reveal bool `json:"reveal,omitzero"`
}

type cardDetails struct {
	Holder   server.Text `json:"holder"`
	Number   server.Text `json:"number"`
	Expires  server.Text `json:"expires"`
	CVV      server.Text `json:"cvv,omitzero"`
	Revealed bool        `json:"revealed"`
}

func (t tools) requisites(ctx context.Context, a requisitesArgs) (cardDetails, error) {
	config, err := t.Pack.Config()
	if err != nil {
		return cardDetails{}, err
	}
	if a.Reveal && !config.Bool(settingReveal) {
		return cardDetails{}, server.Errorf(upstream.NotAllowed, "A full card number and CVV would go to the model's provider, and only the person can allow that.").
			Then(t.Pack.Command("config", settingReveal, "true"))
	}
	// The bank always answers with everything.
	full, err := bank.Do(ctx, t.Session, bank.Client, func(ctx context.Context) (cardapi.CardCredentialsResult, error) {
		device, err := t.Device()
		if err != nil {
			return cardapi.CardCredentialsResult{}, err
		}
		return cardapi.New(t.Upstream).CardCredentials(ctx, cardapi.CardCredentialsArgs{
			Ucid: a.UCID, Fingerprint: device.Fingerprint(t.AppVersion(ctx)), OsVersion: device.OSVersion, Model: device.Model,
		})
	})
	if err != nil {
		return cardDetails{}, err
	}
	out := cardDetails{Holder: bank.Text(full.Holder), Number: masked(full.Number), Expires: bank.Text(full.Expires)}
	if len(out.Expires) == len("MMYY") {
		out.Expires = out.Expires[:2] + "/" + out.Expires[2:]
	}
	if a.Reveal {
		out.Number, out.CVV, out.Revealed = server.Text(full.Number), bank.Text(full.Cvv), true
		server.Note(ctx, "card_reveal", map[string]string{"result": "OK"})
	}
	return out, nil
}

// masked shows the first and last four digits of a number that is long enough to be a card's.
func masked(number string) server.Text {
	if number = strings.ReplaceAll(number, " ", ""); len(number) < 13 {
		return "****"
	}
	return server.Text(number[:4] + strings.Repeat("*", len(number)-8) + redact.LastFour(number))
}

type accountArgs struct {
	AccountID  upstream.ID `json:"account_id"`
	Currencies string      `json:"currencies" default:"RUB" max:"64" pattern:"[A-Za-z]{3}( ?, ?[A-Za-z]{3})*" about:"Separated by commas"`
}

type accountDetails struct {
	Currency             server.Text     `json:"currency,omitzero"`
	Title                server.Text     `json:"title,omitzero"`
	Recipient            server.Text     `json:"recipient"`
	AccountNumber        upstream.ID     `json:"account_number"`
	Bank                 server.Text     `json:"bank"`
	BIK                  server.Text     `json:"bik,omitzero"`
	CorrespondentAccount server.Text     `json:"correspondent_account,omitzero"`
	INN                  server.Text     `json:"inn,omitzero"`
	KPP                  server.Text     `json:"kpp,omitzero"`
	Purpose              server.LongText `json:"purpose,omitzero"`
}

type accountDetailsList struct {
	Requisites []accountDetails `json:"requisites"`
}

func (t tools) accountRequisites(ctx context.Context, a accountArgs) (accountDetailsList, error) {
	var args accountapi.AccountRequisitesArgs
	for currency := range strings.SplitSeq(a.Currencies, ",") {
		args.Accounts = append(args.Accounts, string(a.AccountID)+";"+strings.ToUpper(strings.TrimSpace(currency)))
	}
	groups, err := accountapi.New(t.Upstream).AccountRequisites(ctx, args)
	var out accountDetailsList
	for _, group := range groups {
		for _, r := range group.Requisites {
			out.Requisites = append(out.Requisites, accountDetails{
				Currency: bank.Text(r.Currency), Title: bank.Text(r.Title), Recipient: bank.Text(r.Recipient), AccountNumber: r.AccountNumber,
				Bank: bank.Text(r.Bank), BIK: bank.Text(r.Bik), CorrespondentAccount: bank.Text(r.CorrespondentAccount),
				INN: bank.Text(r.INN), KPP: bank.Text(r.KPP), Purpose: server.LongText(r.Purpose.Or("")),
			})
		}
	}
	return out, err
}
