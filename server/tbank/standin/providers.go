package standin

import (
	"crypto/sha1" //nolint:gosec // it is the protocol's name for a QR code
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// What can be paid.
const (
	// Invoice is the text of a company's QR code for 2,500.40 roubles. It has no purpose.
	Invoice = "ST00012|Name=ООО «Ромашка»|PersonalAcc=40702810000000005555|BankName=Банк Образец|BIC=" + BIK + "|CorrespAcc=" + corrAccount + "|PayeeINN=7701234560|KPP=770101001|Sum=250040"
	// UtilityInvoice is that of a bill from Utility.
	UtilityInvoice = "ST00012|Name=Водоканал|PersonalAcc=40702810200000007777|BIC=" + BIK + "|PayeeINN=" + utilityINN + "|PersAcc=1234567890|Sum=98765"
	BIK            = "044599123"
	// Utility takes the fields account, of ten digits, and period, as MMYYYY. Its fee is 1%.
	Utility = "vodokanal"
	// Unlisted takes the field phone. It is on the second page of its group, and is not given by its id.
	Unlisted = "far-telecom"

	corrAccount = "30101810600000000123"
	utilityINN  = "7809876549"
)

type provider struct {
	id, name, group, kind string
	fields                []providerField
}

type providerField struct {
	id, name, pattern, usage string
	required                 bool
}

var providers = sync.OnceValue(func() []provider {
	all := []provider{
		{"transfer-legal", "Юридическому лицу", "Переводы", "Transfer", []providerField{
			{"bankName", "Банк", "", "Pay", false}, {"bankCorrAcnt", "Корр. счёт", "", "Pay", false}, {"bankBik", "БИК", `^(?!0+$)\d{9}$`, "Pay", true},
			{"bankAcnt", "Счёт", `^\d{20}$`, "Pay", true}, {"addressee", "Получатель", `^(?!\d+$)[^<>]{1,160}$`, "Pay", true}, {"inn", "ИНН", `\d{10}|\d{12}`, "Pay", true},
			{"kpp", "КПП", `^\d{9}$`, "Pay", false}, {"account", "Лицевой счёт", "", "Pay", false}, {"nds", "НДС", "", "Pay", true}, {"comment", "Назначение", `^.{0,160}$`, "Pay", true},
		}},
		{Utility, "Водоканал", "Коммунальные платежи", "Payment", []providerField{
			{"account", "Лицевой счёт", `^\d{10}$`, "Pay", true}, {"period", "Период", `^(0[1-9]|1[0-2])20\d\d$`, "Pay", false}, {"title", "Название шаблона", "", "Template", true},
		}},
	}
	phone := []providerField{{"phone", "Телефон", `^\d{10}$`, "Pay", true}}
	for i := range 120 {
		all = append(all, provider{fmt.Sprint("net-", i+1), fmt.Sprint("Сеть ", i+1), "Интернет ТВ и телефония", "Payment", phone})
	}
	return append(all, provider{Unlisted, "Дальняя связь", "Интернет ТВ и телефония", "Payment", phone})
})

func findProvider(id string) (provider, bool) {
	if i := slices.IndexFunc(providers(), func(p provider) bool { return p.id == id }); i >= 0 {
		return providers()[i], true
	}
	return provider{}, false
}

// record writes a provider as the catalogue does or, given a QR code's values, in that route's other spelling.
func (p provider) record(fromQR map[string]string) string {
	code, order, kind, options := "code", "order", "type", "optionsList"
	if fromQR != nil {
		code, order, kind, options = "usageTypeCode", "orderId", "fieldType", "options"
	}
	var fields []string
	for i, f := range p.fields {
		text := fmt.Sprintf(`{"id":%q,"name":%s,%q:"Text","keyboard":"text","usageTypes":[{%q:%q,"required":%t,"visible":true,"editable":true,%q:%d}]`,
			f.id, quote(f.name), kind, code, f.usage, f.required, order, i+1)
		if f.pattern != "" {
			text += `,"regexp":` + quote(f.pattern)
		}
		if f.id == "nds" {
			text += fmt.Sprintf(`,"defaultValue":"322",%q:[{"key":"С НДС","value":"323"},{"key":"Без НДС","value":"322"}]`, options)
		} else if value := fromQR[f.id]; value != "" {
			text += `,"defaultValue":` + quote(value)
		}
		fields = append(fields, text+"}")
	}
	about := fmt.Sprintf(`"groupId":%s,"paymentType":%q,"isActive":true,`, quote(p.group), p.kind)
	if fromQR != nil {
		about = ""
	}
	return fmt.Sprintf(`{"id":%q,"name":%s,%s"fields":%s}`, p.id, quote(p.name), about, list(fields))
}

func (b *Bank) addProviders() {
	b.get("/providers/providers/groups/filter", always(result(
		`[{"groups":[{"id":"1","name":"Переводы"},{"id":"2","name":"ЖКХ"},{"id":"3","name":"Интернет, ТВ и телефония"}]}]`)))
	b.get("/providers/compatible/page", providersPage)
	b.get("/providers/compatible/filter", func(r Request) answer {
		var found []string
		for id := range strings.SplitSeq(r.Query.Get("ids"), ",") {
			if p, ok := findProvider(id); ok && id != Unlisted {
				found = append(found, p.record(nil))
			}
		}
		return result(`{"providers":` + list(found) + `}`)
	})
	b.native(http.MethodPost, hostAPI, "/providers/providers/qr/resolve", resolveQR)
	b.get("/v1/bank_info", func(r Request) answer {
		if r.Query.Get("bik") != BIK {
			return badRequest()
		}
		return result(fmt.Sprintf(`{"name":"Банк Образец","isForeign":false,"isBranch":false,"bankIdentificationCode":{"code":%q},"correspondentAccount":{"value":%q}}`, BIK, corrAccount))
	})
}

func providersPage(r Request) answer {
	const size = 100
	page, err := strconv.Atoi(r.Query.Get("page"))
	if err != nil || page < 1 || r.Query.Get("pageSize") != strconv.Itoa(size) {
		return badRequest()
	}
	var found []string
	for _, p := range providers() {
		if !r.Query.Has("groups") || r.Query.Get("groups") == p.group {
			found = append(found, p.record(nil))
		}
	}
	if found == nil {
		return result("{}")
	}
	pages := (len(found) + size - 1) / size
	first := min(page-1, pages) * size
	return result(fmt.Sprintf(`{"providersPage":{"page":%d,"totalPages":%d,"totalProviders":%d,"providers":%s}}`,
		page, pages, len(found), list(found[min(first, len(found)):min(first+size, len(found))])))
}

func resolveQR(r Request) answer {
	var body map[string]string
	if json.Unmarshal([]byte(r.Body), &body) != nil || body["barcodeHash"] != fmt.Sprintf("%x", sha1.Sum([]byte(body["qr"]))) || //nolint:gosec // see the import
		slices.ContainsFunc([]string{"qr", "barcodeHash", "frontendFeatureFlag"}, func(key string) bool { return body[key] == "" || body[key] != r.Query.Get(key) }) {
		return badRequest()
	}
	p, defaults := providers()[0], map[string]string{}
	if strings.Contains(body["qr"], utilityINN) {
		p, defaults = providers()[1], map[string]string{"period": "012026"}
	}
	return result(`{"providersList":{"providers":[` + p.record(defaults) + `]}}`)
}
