package tickets

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/travel"
)

// cities are those whose ids are known. The bank has more, and no directory of them.
var cities = [...]string{
	1: "Москва", 2: "Санкт-Петербург", 3: "Краснодар", 4: "Новосибирск", 5: "Томск", 6: "Вологда",
	7: "Чебоксары", 8: "Тольятти", 9: "Пермь", 10: "Екатеринбург", 11: "Красноярск", 12: "Ростов-на-Дону",
	13: "Сочи", 14: "Ижевск", 15: "Тула", 16: "Набережные Челны", 17: "Казань", 18: "Хабаровск",
	19: "Ульяновск", 21: "Улан-Удэ", 22: "Иркутск", 23: "Уфа", 24: "Белгород", 25: "Волгоград",
	26: "Тюмень", 27: "Ейск", 28: "Кемерово", 29: "Севастополь", 30: "Нижний Новгород", 31: "Самара",
	32: "Челябинск", 33: "Омск", 34: "Воронеж", 35: "Саратов", 36: "Химки", 37: "Зеленоград",
	38: "Балашиха", 39: "Домодедово", 40: "Красногорск", 42: "Сергиев Посад", 43: "Люберцы", 44: "Наро-Фоминск",
	45: "Мытищи", 46: "Щелково", 47: "Гатчина", 49: "Барнаул", 50: "Абакан", 51: "Альметьевск",
	52: "Армавир", 53: "Архангельск", 54: "Астрахань", 55: "Балаково", 56: "Бийск", 57: "Биробиджан",
	58: "Брянск", 59: "Великий Новгород", 60: "Владивосток", 61: "Владикавказ", 62: "Владимир", 63: "Волгодонск",
	64: "Грозный", 66: "Иваново", 67: "Йошкар-Ола", 69: "Калининград", 70: "Калуга",
}

// cityNamed returns a known city's id, or 0.
func cityNamed(name string) int {
	known, _ := travel.PlaceNamed(name) // for a nickname, or a name in English
	for _, key := range []string{travel.PlaceKey(name), travel.PlaceKey(known.Russian)} {
		for id, city := range cities {
			if city != "" && (key == travel.PlaceKey(city) || key == travel.PlaceKey(latin(city))) {
				return id
			}
		}
	}
	return 0
}

// cityArgs name a city. Embed them.
type cityArgs struct {
	City   string `json:"city,omitzero" max:"60"`
	CityID int    `json:"city_id,omitzero"`
}

// city returns the id, and the bank's name for it if that is known.
func (a cityArgs) city() (upstream.ID, string, error) {
	id, name := cmp.Or(a.CityID, cityNamed(a.City)), ""
	if id == 0 {
		return "", "", noCity(a.City).Then("For another city, give the bank's city_id.")
	}
	if id < len(cities) {
		name = cities[id]
	}
	return upstream.ID(strconv.Itoa(id)), name, nil
}

func noCity(given string) *server.Error {
	if strings.TrimSpace(given) == "" {
		return invalid("city is needed. Ask the user which: none is assumed.")
	}
	known := slices.DeleteFunc(slices.Clone(cities[:]), func(name string) bool { return name == "" })
	return invalid("That city is not one of those known: %s.", strings.Join(known, ", "))
}

// latin spells a city as the names of the bank's shelves do. Only Moskva,
// Sankt-Peterburg and Sochi are reported: for other letters, and a space, it is a guess.
func latin(city string) string {
	letters := strings.Split("a,b,v,g,d,e,zh,z,i,y,k,l,m,n,o,p,r,s,t,u,f,h,c,ch,sh,sch,,y,,e,yu,ya", ",")
	var out strings.Builder
	for _, r := range city {
		switch {
		case 'а' <= r && r <= 'я':
			out.WriteString(letters[r-'а'])
		case 'А' <= r && r <= 'Я' && letters[r-'А'] != "":
			out.WriteString(strings.ToUpper(letters[r-'А'][:1]) + letters[r-'А'][1:])
		case r == ' ':
			out.WriteByte('_')
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
