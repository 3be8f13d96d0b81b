package documents

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/profileapi"
)

var russianNames = map[string]string{
	"RusNationalID": "Паспорт РФ", "RusInternationalID": "Загранпаспорт", "RusDriversLic": "Водительское удостоверение (права)",
	"RusSNILS": "СНИЛС", "RusINN": "ИНН", "RusOSAGO": "ОСАГО", "RusKASKO": "КАСКО", "RusPTS": "ПТС", "RusVehicleRegID": "СТС",
	"RusBirthCert": "Свидетельство о рождении", "RusMilitaryCard": "Военный билет", "RusMedIns": "Полис ОМС", "TravelInsurance": "Страховка путешественника",
}

type identityArgs struct {
	Kind          string `json:"kind,omitzero" max:"64" about:"Part of a code or a Russian name, such as паспорт"`
	IncludeOthers bool   `json:"include_others,omitzero" about:"Also show relatives' documents"`
}

// fields are the values of a document by their paths, such as person.birthDate.
type fields map[string]server.Text

type document struct {
	Code    server.Text `json:"code"`
	Name    string      `json:"name,omitzero"`
	Another bool        `json:"someone_else,omitzero"`
	Fields  fields      `json:"fields"`
}

type identityList struct {
	Documents []document    `json:"documents"`
	Hidden    int           `json:"others_hidden,omitzero"`
	Warning   string        `json:"warning,omitzero"`
	Kinds     []server.Text `json:"kinds_held,omitempty"` // if none is of the kind asked for
}

func (t tools) identity(ctx context.Context, a identityArgs) (identityList, error) {
	var out identityList
	profile, err := profileapi.New(t.Upstream).ProfileContacts(ctx)
	if err != nil {
		return out, err
	}
	if len(profile.Contacts) == 0 {
		return out, server.Errorf(upstream.ServiceError, "The bank named no contact record, so the documents cannot be read.")
	}
	contact := profile.Contacts[0].ID
	store, err := profileapi.New(t.Upstream).ProfileDocuments(ctx, profileapi.ProfileDocumentsArgs{ContactID: contact})
	if err != nil {
		return out, err
	}
	holder, err := profileapi.New(t.Upstream).ProfileBrief(ctx, profileapi.ProfileBriefArgs{ContactID: contact})
	if err != nil || holder.BirthDate == "" {
		out.Warning = "The holder's date of birth could not be read, so the filter did not run: some of these may be relatives' documents."
	}
	kind := strings.ToLower(strings.TrimSpace(a.Kind))
	for _, code := range slices.Sorted(maps.Keys(store.Documents)) {
		if !strings.Contains(strings.ToLower(code+"\n"+russianNames[code]), kind) {
			out.Kinds = append(out.Kinds, server.Text(code))
			continue
		}
		for _, f := range merged(store.Documents[code]) {
			born := string(f["person.birthDate"])
			another := out.Warning == "" && born != "" && born != holder.BirthDate
			if another && !a.IncludeOthers {
				out.Hidden++
				continue
			}
			out.Documents = append(out.Documents, document{server.Text(code), russianNames[code], another, f})
		}
	}
	if out.Documents != nil {
		out.Kinds = nil
	}
	return out, nil
}

// merged joins the copies of a document, which come from several sources with different fields.
func merged(copies []profileapi.ProfileDocumentsResultDocumentItem) []fields {
	var all []fields
	for _, c := range copies {
		f := fields{}
		if f.read("", c.Value); len(f) == 0 {
			continue
		}
		key := f.identity()
		i := slices.IndexFunc(all, func(other fields) bool { return key != "" && other.identity() == key })
		if i < 0 {
			all = append(all, f)
			continue
		}
		maps.Copy(f, all[i]) // the earlier copy wins
		all[i] = f
	}
	return all
}

// identity returns what copies of one document share, or "" if there is nothing to go by.
func (f fields) identity() string {
	key := f["person.lastName"] + f["person.birthDate"]
	if number := cmp.Or(f["number"], f["serialAndNumber"], f["inn"]); number != "" {
		key = f["serial"] + number
	}
	return strings.Join(strings.Fields(string(key)), "")
}

// read takes the values that were entered. It goes into an object whatever that says of itself.
func (f fields) read(path string, v upstream.Raw) {
	if entered := contracts.Argument(v, "isEntered"); entered != nil {
		if v = contracts.Argument(v, "value"); v.Kind() != '{' && entered.Kind() != 't' {
			return
		}
	}
	switch v.Kind() {
	case '{':
		for name, member := range fixtures.Members(v) {
			f.read(strings.TrimPrefix(path+"."+name, "."), member)
		}
	case '[':
		for _, item := range fixtures.Members(v) {
			f.read(path, item)
		}
	case '"', '0', 't', 'f':
		if text := server.Text(fixtures.Text(v)); f[path] != "" {
			f[path] += ", " + text
		} else if text != "" {
			f[path] = text
		}
	}
}
