package standin

import (
	"fmt"
	"strings"
)

// The cards, by their ids, and the details of the first.
const (
	Card        = "300000001"
	VirtualCard = "300000002"
	CreditCard  = "300000003"

	CardUCID   = "1100000001"
	CardNumber = "2200700000004821"
	CardCVV    = "816"
)

func card(id, ucid, name, lastFour string, virtual bool) string {
	return fmt.Sprintf(`{"id":%q,"ucid":%q,"name":%s,"status":"Активна","value":"220070******%s","paymentSystem":"MR","expiration":{"milliseconds":1932670800000},"isVirtual":%t}`,
		id, ucid, quote(name), lastFour, virtual)
}

func (b *Bank) addCards() {
	b.get("/v1/limits", func(r Request) answer {
		if r.Query.Get("ucid") != CardUCID { // a card's other id fails silently
			return result("[]")
		}
		return result(fmt.Sprintf(`[{"id":"purchases","name":"Покупки","interval":"month","moneyAmount":%s,"utilizedMoneyAmount":%s},`+
			`{"id":"cash","name":"Наличные","interval":"month","utilizedMoneyAmount":%s}]`, money("50000", "RUB"), money("1250.1", "RUB"), money("0", "RUB")))
	})
	b.get("/v1/card_credentials", b.client(refusal("INTERNAL_ERROR", "Сервис временно недоступен"), func(r Request) answer {
		q := r.Query
		if q.Get("ucid") != CardUCID || !strings.HasPrefix(q.Get("fingerprint"), r.Header.Get("User-Agent")+"###") ||
			q.Get("mobile_device_model") == "" || q.Get("mobile_device_os_version") == "" {
			return badRequest()
		}
		return result(fmt.Sprintf(`{"cardHolder":"CARD HOLDER","cardNumber":%q,"expireDate":"0331","cvv2":%q}`, CardNumber, CardCVV))
	}))
	b.get("/v1/account_group_requisites", func(r Request) answer {
		var blocks []string
		for _, account := range r.Query["account"] {
			id, name, _ := strings.Cut(account, ";")
			if _, ok := b.balances[id]; !ok || currencyCodes[name] == 0 {
				return badRequest()
			}
			blocks = append(blocks, fmt.Sprintf(`{"currency":%q,"cardLine1":"Перевод в %[1]s","recipient":"Владелец Счёта","recipientExternalAccount":"40817%d00%s",`+
				`"beneficiaryBank":"АО «Банк-заглушка»","bankBik":"044500001","correspondentAccountNumber":"30101810000000000001","inn":"7700000001","kpp":"770001001",`+
				`"beneficiaryInfo":"Перевод средств по договору"}`, name, currencyCodes[name], id))
		}
		if blocks == nil {
			return badRequest()
		}
		return result(`[{"requisites":` + list(blocks) + `}]`)
	})
}
