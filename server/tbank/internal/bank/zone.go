package bank

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zone names of its own

	"github.com/kalka-mcp/kalka/redact/lazyregexp"
)

// zones are Russia's, from west to east, each with cities by which people name it.
var zones = []struct{ name, cities string }{
	{"Europe/Kaliningrad", "калининград,kaliningrad"},
	{"Europe/Moscow", "москва,мск,moscow,msk,санкт-петербург,петербург,спб,питер,saint petersburg,st petersburg,казань,kazan,нижний новгород,ростов-на-дону,краснодар,сочи,воронеж,волгоград"},
	{"Europe/Samara", "самара,samara,саратов,ижевск,ульяновск,астрахань,тольятти"},
	{"Asia/Yekaterinburg", "екатеринбург,yekaterinburg,ekaterinburg,челябинск,уфа,пермь,тюмень,оренбург"},
	{"Asia/Omsk", "омск,omsk"},
	{"Asia/Krasnoyarsk", "красноярск,krasnoyarsk"},
	{"Asia/Novosibirsk", "новосибирск,novosibirsk,томск,барнаул,кемерово"},
	{"Asia/Irkutsk", "иркутск,irkutsk,улан-удэ"},
	{"Asia/Yakutsk", "якутск,yakutsk,чита,благовещенск"},
	{"Asia/Vladivostok", "владивосток,vladivostok,хабаровск"},
	{"Asia/Magadan", "магадан,magadan,южно-сахалинск"},
	{"Asia/Kamchatka", "камчатка,kamchatka,петропавловск-камчатский,анадырь"},
}

// otherZones name the offsets that are no whole number of hours.
var otherZones = []string{"Asia/Tehran", "Asia/Kabul", "Asia/Kolkata", "Asia/Kathmandu", "Asia/Yangon", "Australia/Darwin"}

var (
	offsetForm = lazyregexp.New(`^(utc|gmt|мск|msk)? ?([+-])? ?(?:(\d{1,3})|(\d{1,2}):?([0-5]\d))$`)
	errNoZone  = errors.New("write a zone such as Europe/Moscow, a city such as Москва, or hours east of UTC such as +3")
)

// ParseZone reads a time zone as a person writes it: Europe/Moscow, Москва, +3,
// UTC+03:00 or МСК+2. A bare number above 14 is minutes.
func ParseZone(text string) (*time.Location, error) {
	folded := strings.ReplaceAll(Fold(text), "−", "-")
	for _, zone := range zones {
		if folded == Fold(zone.name) || slices.Contains(strings.Split(zone.cities, ","), folded) {
			return time.LoadLocation(zone.name)
		}
	}
	if m := offsetForm.FindStringSubmatch(folded); m != nil {
		return zoneAt(minutesEast(m[1], m[2], m[3]+m[4], m[5]))
	}
	zone, err := time.LoadLocation(strings.TrimSpace(text))
	if err != nil || folded == "" || folded == "local" {
		return nil, errNoZone
	}
	return zone, nil
}

func minutesEast(base, sign, whole, minutes string) int {
	east := number(whole)
	if east <= 14 || minutes != "" {
		east = east*60 + number(minutes)
	}
	if sign == "-" {
		east = -east
	}
	if base == "мск" || base == "msk" {
		east += 3 * 60
	}
	return east
}

// zoneAt returns a zone with a name where there is one, since the login takes no offset.
func zoneAt(minutes int) (*time.Location, error) {
	if minutes < -12*60 || minutes > 14*60 {
		return nil, errNoZone
	}
	var names []string
	for _, zone := range zones {
		names = append(names, zone.name)
	}
	// The sign of an Etc zone is the opposite of the usual one.
	for _, name := range slices.Concat(names, otherZones, []string{fmt.Sprintf("Etc/GMT%+d", -minutes/60)}) {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return nil, err
		}
		if _, seconds := time.Now().In(zone).Zone(); seconds == minutes*60 {
			return zone, nil
		}
	}
	return time.FixedZone("GMT"+time.Now().In(time.FixedZone("", minutes*60)).Format("-0700"), minutes*60), nil
}
