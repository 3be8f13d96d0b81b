package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// PaymentID is the payment that has a receipt, and Receipt is that receipt.
const (
	PaymentID = "770000123"
	Receipt   = "%PDF-1.4\n% A receipt from the stand-in bank.\n%%EOF\n"
)

const contactID = "4b1f6c0e-7a52-4d38-9e61-2c8f5a7d3b90"

// leaves makes the members of a document from names and values.
func leaves(pairs ...string) string {
	var members []string
	for i := 0; i < len(pairs); i += 2 {
		members = append(members, fmt.Sprintf(`%q:{"isEntered":true,"value":%s}`, pairs[i], quote(pairs[i+1])))
	}
	return strings.Join(members, ",")
}

func person(lastName, birthDate string, more ...string) string {
	return `"person":{"isEntered":false,"value":{` + leaves(append(more, "lastName", lastName, "birthDate", birthDate)...) + `}}`
}

func (b *Bank) addDocuments() {
	denied := answer{status: http.StatusForbidden}
	ofContact := func(a answer) handler {
		return b.client(denied, func(r Request) answer {
			if r.http.PathValue("id") != contactID {
				return bare(`{"message":"No such contact"}`).withStatus(http.StatusNotFound)
			}
			return a
		})
	}
	b.get("/api/prefill/profile/contact", b.client(denied, always(bare(`{"contacts":[{"id":%q},{"id":"another"}]}`, contactID))))
	b.get("/api/prefill/profile/contact/{id}/userinfo/brief", ofContact(bare(`{"brief":{"birthDate":{"value":"1990-01-02"},"sexCode":{"value":"male"}}}`)))
	b.get("/api/prefill/profile/contact/{id}/document/all", ofContact(bare(
		`{"documents":{"RusNationalID":[{"value":{%s,%s,"name":{"isEntered":false,"value":"не введено"}}},{"value":{%s}},{"value":{%s,%s}}],`+
			`"RusDriversLic":[{"value":{%s,"categories":{"isEntered":true,"value":["B","M"]}}}],"RusINN":[{"value":{%s}}]}}`,
		leaves("serial", "00 01", "number", "000111"), person("Владелец", "1990-01-02", "firstName", "Тест", "firstNameEn", "Test", "lastNameEn", "Vladelets"),
		leaves("serial", "0001", "number", "000 111", "issueDate", "2010-02-03"),
		leaves("serial", "0002", "number", "000222"), person("Родственник", "1965-05-06"),
		leaves("serialAndNumber", "0003000333"), leaves("inn", "000000000444"))))

	b.native(http.MethodGet, hostCX, "/v3/cx-evolution-api/documents/get-document-list", func(r Request) answer {
		first, second := `"tecmUuid":"0c9d1f52-63ab-4e07-8f14-b5a2d7e6c301","tecmId":-11`, `"tecmId":"7e3a8b40-19cd-42f6-a5d8-6f0b1c2e9d02"`
		if r.Header.Get("X-Api-Version") != "v2" {
			first, second = `"tecmId":-11`, `"tecmId":-12`
		}
		return bare(`[{"title":"Справка об остатке","subtitleTop":"Дебетовая карта","subtitleBottom":"На русском","creationDate":1767222000000,%s},`+
			`{"title":"Справка о движении средств","subtitleTop":"","subtitleBottom":"","creationDate":1764543600000,%s}]`, first, second)
	})
	b.native(http.MethodGet, hostInsure, "/api/v2/policy/active_with_claims", always(bare(
		`{"ResultCode":"Ok","Payload":{"Policies":[{"Type":"Osago","PolicyNumber":"XXX0000000001","Status":"Active","FromDate":"2026-03-01T00:00:00","ToDate":"2027-02-28T23:59:59","Bounty":8450.30}]}}`)))
	b.get("/v1/payment_receipt_pdf", func(r Request) answer {
		switch id := r.Query.Get("paymentId"); {
		case !strings.HasPrefix(r.Header.Get("Accept"), "text/html"):
			return refusal("INTERNAL_ERROR", "Сервис временно недоступен")
		case id != PaymentID && !slices.ContainsFunc(b.charges, func(c Charge) bool { return c.PaymentID == id }):
			return badRequest()
		}
		return answer{body: Receipt}.withHeader("Content-Type", "application/pdf")
	})
}
