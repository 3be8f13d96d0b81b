package travel

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/redact/lazyregexp"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/profileapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

// PassengerUnknown is the code of a booking for which a passenger's details are lacking.
const PassengerUnknown = "PASSENGER_UNKNOWN"

// A Passenger is an adult with a Russian passport. Nothing in it is guessed.
type Passenger struct {
	Me        bool       `json:"me,omitzero" about:"The holder"`
	First     string     `json:"first,omitzero"`
	Last      string     `json:"last,omitzero"`
	Middle    string     `json:"middle,omitzero"`
	FirstEn   string     `json:"firstEn,omitzero" about:"Latin, for flights"`
	LastEn    string     `json:"lastEn,omitzero"`
	MiddleEn  string     `json:"middleEn,omitzero"`
	BirthDate string     `json:"birthDate,omitzero" about:"YYYY-MM-DD"`
	Number    string     `json:"number,omitzero" about:"Passport, 10 digits"`
	Sex       string     `json:"sex,omitzero" choices:"male,female"`
	BonusCard *BonusCard `json:"bonus_card,omitzero"`
}

// A BonusCard is an airline's.
type BonusCard struct {
	CarrierCode string `json:"carrier_code,omitzero"`
	Number      string `json:"number,omitzero"`
}

// PassengerArgs name who travels. Embed them.
type PassengerArgs struct {
	Passengers []Passenger `json:"passengers,omitzero" min:"1" max:"9" omitted:"me" about:"By seat. Default: the holder"`
}

// People returns the passengers as they were given.
func (a PassengerArgs) People() []Passenger {
	if a.Passengers == nil {
		return []Passenger{{Me: true}}
	}
	return a.Passengers
}

// Passengers completes a list with the holder's passport where it says
// "me", and checks each. What is given beside "me" fills in what the bank lacks,
// and must not contradict what it has.
func Passengers(ctx context.Context, s *bank.Session, given []Passenger) ([]Passenger, error) {
	list := slices.Clone(given)
	for i := range list {
		p := &list[i]
		p.tidy()
		if p.Me {
			me, err := bank.Do(ctx, s, bank.Client, func(ctx context.Context) (Passenger, error) { return holder(ctx, s) })
			if err != nil {
				return nil, server.AsError(err) // without what is intact of a drifted answer
			}
			if field := me.differs(*p); field != "" {
				return nil, server.Errorf(PassengerUnknown, `Nothing was booked: the %s given for passenger %d is not the one that the bank has for "me". `+
					`Ask the user. If the bank's is out of date, give all the details, without "me".`, field, i+1)
			}
			*p = me.or(*p)
		}
		if fault := p.fault(time.Now().In(bank.Moscow)); fault != "" {
			return nil, server.Errorf(PassengerUnknown, "Nothing was booked: passenger %d %s. Ask the user, and never guess.", i+1, fault)
		}
		if slices.ContainsFunc(list[:i], func(other Passenger) bool { return other.Number == p.Number }) {
			return nil, Invalid("Nothing was booked: passenger %d has the passport of an earlier one.", i+1)
		}
		redact.Remember(p.Number) // the bank's errors may quote it
	}
	return list, nil
}

func (p *Passenger) tidy() {
	for _, name := range []*string{&p.First, &p.Last, &p.Middle, &p.FirstEn, &p.LastEn, &p.MiddleEn} {
		*name = strings.TrimSpace(*name)
	}
	p.Number, p.Sex = strings.Join(strings.Fields(p.Number), ""), strings.ToLower(p.Sex)
}

// differs names a detail that two records both have, and disagree on.
func (p Passenger) differs(o Passenger) string {
	for _, f := range [][3]string{
		{"first", p.First, o.First}, {"last", p.Last, o.Last}, {"middle", p.Middle, o.Middle},
		{"firstEn", p.FirstEn, o.FirstEn}, {"lastEn", p.LastEn, o.LastEn}, {"middleEn", p.MiddleEn, o.MiddleEn},
		{"birthDate", p.BirthDate, o.BirthDate}, {"number", p.Number, o.Number}, {"sex", p.Sex, o.Sex},
	} {
		if f[1] != "" && f[2] != "" && !strings.EqualFold(f[1], f[2]) {
			return f[0]
		}
	}
	return ""
}

// sexOf returns "" for a code of the bank's whose meaning is not plain.
func sexOf(code string) string {
	if code = strings.ToLower(code); code != "male" && code != "female" {
		return ""
	}
	return code
}

var passportNumber = lazyregexp.New(`^[0-9]{10}$`)

func (p Passenger) fault(today time.Time) string {
	born, err := time.ParseInLocation(time.DateOnly, p.BirthDate, today.Location())
	switch {
	case p.First == "" || p.Last == "":
		return "needs first and last, as in the passport"
	case err != nil:
		return "needs a birthDate such as 1990-01-31"
	case born.AddDate(18, 0, 0).After(today):
		return "is under 18, and only the app can book for a child"
	case !passportNumber.MatchString(p.Number):
		return "needs the number of a Russian passport: ten digits, with the serial"
	case sexOf(p.Sex) == "":
		return "needs a sex: male or female"
	case p.BonusCard != nil && (p.BonusCard.CarrierCode == "" || p.BonusCard.Number == ""):
		return "needs both carrier_code and number in bonus_card"
	}
	return ""
}

// or fills in what p lacks from another record of the same person.
func (p Passenger) or(o Passenger) Passenger {
	return Passenger{
		First: cmp.Or(p.First, o.First), Last: cmp.Or(p.Last, o.Last), Middle: cmp.Or(p.Middle, o.Middle),
		FirstEn: cmp.Or(p.FirstEn, o.FirstEn), LastEn: cmp.Or(p.LastEn, o.LastEn), MiddleEn: cmp.Or(p.MiddleEn, o.MiddleEn),
		BirthDate: cmp.Or(p.BirthDate, o.BirthDate), Number: cmp.Or(p.Number, o.Number), Sex: cmp.Or(p.Sex, o.Sex),
		BonusCard: cmp.Or(p.BonusCard, o.BonusCard),
	}
}

// holder finds the holder's own passport in a store that has relatives' too.
func holder(ctx context.Context, s *bank.Session) (Passenger, error) {
	unknown := func(why string) (Passenger, error) {
		return Passenger{}, server.Errorf(PassengerUnknown, "Nothing was booked: %s. Ask the user for the passport's details, and pass them in passengers.", why)
	}
	profile, err := profileapi.New(s.Upstream).ProfileContacts(ctx)
	if err != nil {
		return Passenger{}, err
	}
	if len(profile.Contacts) == 0 {
		return unknown("the bank named no contact record")
	}
	brief, err := profileapi.New(s.Upstream).ProfileBrief(ctx, profileapi.ProfileBriefArgs{ContactID: profile.Contacts[0].ID})
	if err != nil {
		return Passenger{}, err
	}
	if brief.BirthDate == "" {
		return unknown("without the holder's date of birth, their passport cannot be told from a relative's")
	}
	store, err := profileapi.New(s.Upstream).ProfilePassports(ctx, profileapi.ProfilePassportsArgs{ContactID: profile.Contacts[0].ID})
	if err != nil {
		return Passenger{}, err
	}
	var me Passenger
	for _, document := range store.Passports.Or(nil) {
		switch p := passport(document); {
		case p.BirthDate != brief.BirthDate || p.Number == "":
		case me.Number != "" && me.Number != p.Number:
			return unknown("the bank holds several passports with the holder's date of birth")
		case me.differs(p) != "":
			return unknown("the bank's records of the holder's passport disagree on " + me.differs(p))
		default:
			me = me.or(p)
		}
	}
	if me.Number == "" {
		return unknown("the bank holds no passport with the holder's date of birth")
	}
	me.Sex = cmp.Or(me.Sex, sexOf(brief.Sex.Or("")))
	return me, nil
}

func passport(d profileapi.ProfilePassportsResultPassport) Passenger {
	p, _ := d.Person.Get()
	if wrapped, ok := d.Wrapped.Get(); ok {
		p = profileapi.ProfilePassportsResultPassportPerson(wrapped)
	}
	return Passenger{
		First: entered(p.First, p.FirstEntered), Last: entered(p.Last, p.LastEntered), Middle: entered(p.Middle, p.MiddleEntered),
		FirstEn: entered(p.FirstEn, p.FirstEnEntered), LastEn: entered(p.LastEn, p.LastEnEntered), MiddleEn: entered(p.MiddleEn, p.MiddleEnEntered),
		BirthDate: entered(p.BirthDate, p.BirthDateEntered), Sex: sexOf(entered(p.Sex, p.SexEntered)),
		Number: strings.Join(strings.Fields(entered(d.Serial, d.SerialEntered)+entered(d.Number, d.NumberEntered)), ""),
	}
}

// entered returns "" for a value that was not entered, in whose place the bank puts words.
func entered(value upstream.Optional[string], isEntered upstream.Optional[bool]) string {
	if !isEntered.Or(true) {
		return ""
	}
	return strings.TrimSpace(value.Or(""))
}

// List splits an argument at commas and semicolons.
func List(text string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
