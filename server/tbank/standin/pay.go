package standin

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// Who takes transfers. No other number does.
const (
	Friend     = "+79005550111" // at one other bank
	Colleague  = "+79005550122" // at T-Bank and two others, none of them the default
	Relative   = "+79005550133" // at T-Bank and one other, which is the default
	PaymentOTP = "5821"         // finishes a payment that awaits a code
	// HeldFrom is the sum, in roubles, from which a payment awaits a code.
	HeldFrom = 50_000
)

type recipient struct {
	phone, name, bank, link, member string // member is "" at T-Bank
	isDefault                       bool
}

var recipients = []recipient{
	{Friend, "Анна К.", "Банк Образец", "20000000011", "100000000901", false},
	{Colleague, "Борис Л.", "Т-Банк", "20000000021", "", false},
	{Colleague, "Борис Петрович Л.", "Банк Образец", "20000000022", "100000000901", false},
	{Colleague, "Борис Петрович Л.", "Северный банк", "20000000023", "100000000902", false},
	{Relative, "Вера М.", "Т-Банк", "20000000031", "", false},
	{Relative, "Вера М.", "Северный банк", "20000000032", "100000000902", true},
}

// remittances is the state of transfers and bills.
type remittances struct {
	waiting   map[string]remittance // by ticket
	surcharge decimal.Decimal
}

// A remittance is a payment that has been read and priced.
type remittance struct {
	Charge
	amount, fee decimal.Decimal
}

type payParameters struct {
	Account  string            `json:"account"`
	Amount   jsontext.Value    `json:"moneyAmount"`
	Currency string            `json:"currency"`
	Provider string            `json:"provider"`
	Fields   map[string]string `json:"providerFields"`
	Type     string            `json:"paymentType"`
	ID       string            `json:"userPaymentId"`
}

func (b *Bank) addPayments() {
	b.waiting = map[string]remittance{}
	b.get("/v1/get_requisites", b.client(refusal("REQUEST_RATE_LIMIT_EXCEEDED", "Слишком много запросов"), findRecipients))
	b.native(http.MethodPost, hostAPI, "/v1/payment_commission", b.quoteFee)
	b.native(http.MethodPost, hostAPI, "/v1/pay", b.client(refusal("INSUFFICIENT_PRIVILEGES", "Недостаточно прав"), b.remit))
	b.handle(http.MethodPost, hostAPI, "/v1/confirm", b.confirmPayment)
}

// SetSurcharge adds a sum to the fee of every transfer and bill from now on.
func (b *Bank) SetSurcharge(sum decimal.Decimal) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.surcharge = sum
}

func findRecipients(r Request) answer {
	var found []string
	for _, p := range recipients {
		workflow, source, member := "TinkoffInner", "internal", ""
		if p.member != "" {
			workflow, source, member = "SBPTransfer", "external", fmt.Sprintf(`{"name":"bankMemberId","value":%q},`, p.member)
		}
		if p.phone == r.Query.Get("pointer") && source == cmp.Or(r.Query.Get("pointerSource"), "external") {
			found = append(found, fmt.Sprintf(`{"workflowType":%q,"displayFields":[%s{"name":"maskedFIO","value":%s}],"pointerLinkId":%q,"brand":{"id":"1","name":%s},"isDefaultBank":%t,"messageAllowed":true}`,
				workflow, member, quote(p.name), p.link, quote(p.bank), p.isDefault))
		}
	}
	return result(list(found))
}

// wireAmount is a JSON number in whole kopecks, with no zero at the end of its fraction.
var wireAmount = lazyregexp.New(`^\d{1,12}(\.\d?[1-9])?$`)

// price reads a request's payParameters. complete is false if they name no recipient in full.
func (b *Bank) price(r Request) (p payParameters, m remittance, complete, ok bool) {
	if json.Unmarshal([]byte(r.Form.Get("payParameters")), &p) != nil || !wireAmount.Match(p.Amount) || p.Currency != "RUB" {
		return p, m, false, false
	}
	m = remittance{Charge{Account: p.Account, Kind: p.Provider}, decimal.RequireFromString(string(p.Amount)), b.surcharge}
	if p.Provider == "p2p-anybank" {
		member, hasMember := p.Fields["bankMemberId"]
		i := slices.IndexFunc(recipients, func(to recipient) bool {
			return to.phone == p.Fields["pointer"] && to.link == p.Fields["pointerLinkId"] && to.name == p.Fields["maskedFIO"] && to.member == member && hasMember == (member != "")
		})
		m.To, m.Description, complete, ok = p.Fields["pointer"], p.Fields["maskedFIO"], i >= 0, p.Fields["pointerType"] == "8276"
	} else if p.Provider == innerProvider {
		m.To, m.Description = p.Fields["bankContract"], "Между своими счетами"
		_, ok = b.balances[m.To]
		complete = m.To != p.Account
	} else if to, known := findProvider(p.Provider); known {
		m.To, m.Description, ok = cmp.Or(p.Fields["bankAcnt"], p.Fields["account"], p.Fields["phone"]), cmp.Or(p.Fields["addressee"], to.name), true
		complete = !slices.ContainsFunc(to.fields, func(f providerField) bool {
			return f.required && f.usage == "Pay" && f.id != "comment" && p.Fields[f.id] == "" // a quote needs no purpose
		})
		if to.id == Utility {
			m.fee = m.fee.Add(m.amount.Shift(-2).Round(2))
		}
	}
	m.Total = m.amount.Add(m.fee)
	return p, m, complete && m.amount.IsPositive(), ok
}

func (b *Bank) quoteFee(r Request) answer {
	p, m, complete, ok := b.price(r)
	if to, _ := findProvider(p.Provider); !ok || p.Type != cmp.Or(to.kind, "Transfer") {
		return badRequest()
	}
	text := "Комиссия банка"
	if !complete || m.fee.IsZero() {
		m.fee, m.Total, text = decimal.Zero, m.amount, "Без комиссии"
	}
	return result(fmt.Sprintf(`{"providerId":%q,"description":%s,"shortDescription":%[2]s,"value":%s,"total":%s,"minAmount":1.0,"maxAmount":1000000.0,"limit":1000000.0,"unfinishedFlag":%t,"externalFees":[],"additionalParameters":[]}`,
		p.Provider, quote(text), money(m.fee.String(), "RUB"), money(m.Total.String(), "RUB"), !complete || p.Account == Credit))
}

var (
	deviceBlock = strings.Fields("colorDepth debug emulator jailbreak javaEnabled javaScriptEnabled notificationUrl device_screen_height device_screen_width language timezone")
	confirmKeys = strings.Fields(`initialOperationTicket initialOperation confirmationType secretValue appName appVersion platform origin connectionType deviceId fingerprint
		mobile_device_model mobile_device_os mobile_device_os_version device_type root_flag screen_width screen_height screen_dpi device_location_availability latitude longitude`)
	millis = lazyregexp.New(`^\d{13}$`)
)

// isSigned checks a payment's signature against the bytes that arrived.
func (b *Bank) isSigned(r Request) bool {
	given, err := base64.StdEncoding.DecodeString(r.Header.Get("X-Api-Signature"))
	mac := hmac.New(sha256.New, []byte(b.session.id))
	fmt.Fprintf(mac, "%s\n%s\n%s\n%s", r.Method, r.Path, r.RawQuery, r.Body)
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}

func (b *Bank) remit(r Request) answer {
	if !b.isSigned(r) {
		return refusal("INVALID_SIGNATURE", "Неверная подпись запроса")
	}
	p, m, complete, ok := b.price(r)
	if !ok || !complete || p.Type != "" || !millis.MatchString(p.ID) || p.Provider == "transfer-legal" && p.Fields["comment"] == "" ||
		slices.ContainsFunc(deviceBlock, func(key string) bool { return r.Query.Get(key) == "" || r.Query.Get(key) != r.Form.Get(key) }) {
		return badRequest()
	}
	if m.amount.LessThan(decimal.NewFromInt(HeldFrom)) {
		return b.settle(m)
	}
	ticket := uuid.NewString()
	m.PaymentID = b.newPaymentID()
	b.waiting[ticket] = m
	return bare(`{"resultCode":"WAITING_CONFIRMATION","operationTicket":%q,"initialOperation":"pay","confirmations":["SMSBYID"],"trackingId":"STANDIN",`+
		`"confirmationData":{"SMSBYID":{"codeLength":%d,"paymentId":%q,"confirmationType":"SMSBYID","codeType":"Numeric"}}}`, ticket, len(PaymentOTP), m.PaymentID)
}

func (b *Bank) settle(m remittance) answer {
	id, ok := b.debit(m.Charge)
	if !ok {
		return refusal("INSUFFICIENT_FUNDS", "Недостаточно средств")
	}
	return result(fmt.Sprintf(`{"paymentId":%q,"commissionInfo":{"amount":%s,"commission":%s,"amountWithCommission":%s},"extraFields":{}}`,
		id, money(m.amount.String(), "RUB"), money(m.fee.String(), "RUB"), money(m.Total.String(), "RUB")))
}

func (b *Bank) confirmPayment(r Request) answer {
	if r.Header.Get("Authorization") != "" || r.Header.Get("X-Api-Signature") != "" {
		b.complain(r, "a confirmation takes no Bearer and no signature")
	}
	if r.Query.Get("sessionid") != b.session.id || !hasSharedCookies(r) {
		return refusal("SESSION_EXPIRED", "Сессия истекла")
	}
	ticket := r.Form.Get("initialOperationTicket")
	m, waiting := b.waiting[ticket]
	switch {
	case !waiting || len(r.Query) != 3 || len(r.Form) != len(confirmKeys) || slices.ContainsFunc(confirmKeys, func(key string) bool { return !r.Form.Has(key) }) ||
		r.Form.Get("initialOperation") != "pay" || r.Form.Get("confirmationType") != "SMSBYID" || r.Form.Get("deviceId") != b.session.device:
		return badRequest()
	case r.Form.Get("secretValue") != PaymentOTP:
		return refusal("CONFIRMATION_FAILED", "Неверный код")
	}
	delete(b.waiting, ticket)
	return b.settle(m)
}
