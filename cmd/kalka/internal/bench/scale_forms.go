package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/kalka-mcp/kalka/har/hartest"
)

// A form is one way for an API to be large.
type form struct {
	name string
	size int // the smaller of the two that are compared
	make func(n int) madeAPI
}

// A madeAPI is the traffic of an API on two days, and what kalka must find in it.
type madeAPI struct {
	before, after []hartest.Entry
	want          census
}

// A census counts what a pack holds, and what a verify of later traffic finds.
type census struct {
	routes, fields, cases int
	breaking, renames     int
	linked                bool
}

var forms = []form{
	{name: "routes, spread out", size: 300, make: spreadRoutes},
	{name: "routes under one parent, all drifting", size: 300, make: siblingRoutes},
	{name: "routes with ids and links", size: 300, make: linkedRoutes},
	{name: "routes that are calls of one RPC endpoint", size: 300, make: rpcRoutes},
	{name: "routes that move to a new version", size: 300, make: movedRoutes},
	{name: "routes that are gone, beside new ones", size: 300, make: goneRoutes},
	{name: "fields of one object, a tenth retyped", size: 100, make: flatFields},
	{name: "fields in nested objects, a tenth removed", size: 300, make: nestedFields},
	{name: "fields of a write and its read", size: 100, make: writtenFields},
	{name: "renames to another spelling", size: 100, make: renames("%s_value", false)},
	{name: "renames that keep a word", size: 100, make: renames("%sAmount", false)},
	{name: "renames that move into an object", size: 100, make: renames("%sValue", true)},
	{name: "renames in a document that is written back", size: 100, make: writtenBack},
	{name: "cases of one list", size: 3, make: casesOfOneList},
	{name: "cases of many lists", size: 30, make: casesOfManyLists},
	{name: "cases that a view in the query chooses", size: 3, make: casesOfViews},
}

const (
	scaleOrigin = "https://shop.example"
	// copies is how many routes a form of fields, renames or cases has, so that
	// the start of the process does not hide their cost.
	copies = 5

	cartAnswer  = `{"total":"12.50","open":true,"items":[{"quantity":2}]}`
	cartFields  = 4
	cartDrifted = `{"open":true,"items":[{"quantity":2}]}`
)

// word spells a number so that it reads as a route word or a field's name.
func word(n int) string {
	const consonants, vowels = "bdklmnprst", "aeiou"
	text := "the"
	for range 3 {
		text += string(consonants[n%10]) + string(vowels[n/10%5])
		n /= 50
	}
	return text
}

func read(path, answer string) hartest.Entry {
	return hartest.Entry{URL: scaleOrigin + path, Answer: answer}
}

func write(method, path, body string) hartest.Entry {
	return hartest.Entry{Method: method, URL: scaleOrigin + path, Body: body, Answer: `{}`}
}

// list joins n pieces of JSON with commas.
func list(n int, piece func(i int) string) string {
	pieces := make([]string, n)
	for i := range pieces {
		pieces[i] = piece(i)
	}
	return strings.Join(pieces, ",")
}

// carts returns n routes below a parent, of which every other is a write below a read.
func carts(n int, parent, answer string) []hartest.Entry {
	var entries []hartest.Entry
	for i := range n / 2 {
		path := parent + "/" + word(i)
		entries = append(entries, read(path, answer), write(http.MethodPost, path+"/items", `{"quantity":1}`))
	}
	return entries
}

func spreadRoutes(n int) madeAPI {
	var entries []hartest.Entry
	for i := range n / 10 {
		entries = append(entries, carts(10, "/"+word(i), cartAnswer)...)
	}
	return madeAPI{before: entries, after: entries, want: census{routes: n, fields: n / 2 * cartFields}}
}

func siblingRoutes(n int) madeAPI {
	return madeAPI{
		before: carts(n, "/api/v1/shop", cartAnswer),
		after:  carts(n, "/api/v1/shop", cartDrifted),
		want:   census{routes: n, fields: n / 2 * cartFields, breaking: n / 2},
	}
}

// linkedRoutes has, for each kind of thing, a list, a read by id, and a write that sends back a version.
func linkedRoutes(n int) madeAPI {
	var entries []hartest.Entry
	for i := range n / 3 {
		path, id := "/api/"+word(i)+"s", 100_000+i
		thing := fmt.Sprintf(`{"id":%d,"version":%d,"open":true}`, id, 500_000+i)
		own := fmt.Sprint(path, "/", id)
		entries = append(entries, read(path, `{"items":[`+thing+`]}`), read(own, thing), write(http.MethodPut, own, thing))
	}
	for i := range entries {
		entries[i].Header = http.Header{"Cookie": {"csrf=k3Zq81xWm5Tb7Ya2"}, "X-Csrf-Token": {"k3Zq81xWm5Tb7Ya2"}}
	}
	return madeAPI{before: entries, after: entries, want: census{routes: n, fields: n / 3 * 7, linked: true}}
}

func rpcRoutes(n int) madeAPI {
	var entries []hartest.Entry
	for i := range n {
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"%s.%s","params":{"quantity":1}}`, i, word(i/2), []string{"get", "update"}[i%2])
		call := write(http.MethodPost, "/rpc", body)
		call.Answer = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, i, cartAnswer)
		entries = append(entries, call)
	}
	return madeAPI{before: entries, after: entries, want: census{routes: n, fields: n * (cartFields + 3)}}
}

func movedRoutes(n int) madeAPI {
	return madeAPI{
		before: carts(n, "/v1", cartAnswer),
		after:  carts(n, "/v2", cartAnswer),
		want:   census{routes: n, fields: n / 2 * cartFields, breaking: n},
	}
}

// goneRoutes has reads that stop answering, each of which a new route with its own fields replaces.
func goneRoutes(n int) madeAPI {
	api := madeAPI{want: census{routes: n, fields: n * 4, breaking: n}}
	for i := range n {
		answer := fmt.Sprintf(`{"open":true,"%[1]sTotal":1,"%[1]sCount":2,"%[1]sLimit":3}`, word(i))
		gone := read("/shop/"+word(i), `{}`)
		gone.Status = http.StatusGone
		api.before = append(api.before, read("/shop/"+word(i), answer))
		api.after = append(api.after, gone, read("/store/"+word(n+i), answer))
	}
	return api
}

// withAnswers returns an API whose reads answer in one way and then in another,
// and have a write each. want is the census of one read.
func withAnswers(before, after string, want census) madeAPI {
	want.routes = 2
	for _, count := range []*int{&want.routes, &want.fields, &want.cases, &want.breaking, &want.renames} {
		*count *= copies
	}
	return madeAPI{before: carts(2*copies, "/v1", before), after: carts(2*copies, "/v1", after), want: want}
}

// field returns the i-th member of an object, named by a format, with a value of one of three types.
func field(format string, i int) string {
	return fmt.Sprintf(`"`+format+`":%s`, word(i), []string{"1", `"a b"`, "true"}[i%3])
}

func flatObject(n int, format string) string {
	return "{" + list(n, func(i int) string { return field(format, i) }) + "}"
}

func flatFields(n int) madeAPI {
	after := list(n, func(i int) string {
		if i%10 == 0 {
			return fmt.Sprintf(`"%sValue":[]`, word(i))
		}
		return field("%sValue", i)
	})
	return withAnswers(flatObject(n, "%sValue"), "{"+after+"}", census{fields: n, breaking: n / 10})
}

func nestedFields(n int) madeAPI {
	objects := func(members int) string {
		return "{" + list(n/10, func(i int) string {
			return fmt.Sprintf(`"%sPart":{%s}`, word(i), list(members, func(j int) string { return field("%sValue", 10*i+j) }))
		}) + "}"
	}
	return withAnswers(objects(9), objects(8), census{fields: n, breaking: n / 10})
}

func writtenFields(n int) madeAPI {
	api := madeAPI{want: census{routes: 2 * copies, fields: copies * n, breaking: 2 * copies * n}} // one field goes, and one comes
	for i := range copies {
		path, before, after := "/v1/"+word(i), flatObject(n, "%sValue"), flatObject(n, "%s_value")
		api.before = append(api.before, read(path, before), write(http.MethodPut, path, before))
		api.after = append(api.after, read(path, before), write(http.MethodPut, path, after))
	}
	return api
}

// renames returns the form in which every field takes a new name, and perhaps moves one level down.
func renames(format string, moves bool) func(n int) madeAPI {
	return func(n int) madeAPI {
		after := flatObject(n, format)
		if moves {
			after = `{"details":` + after + "}"
		}
		return withAnswers(flatObject(n, "%sValue"), after, census{fields: n, breaking: n, renames: n})
	}
}

func writtenBack(n int) madeAPI {
	day := func(format string) (entries []hartest.Entry) {
		for i := range copies {
			saved := write(http.MethodPut, "/v1/"+word(i), flatObject(n, format))
			saved.Answer = saved.Body
			entries = append(entries, read("/v1/"+word(i), saved.Body), saved)
		}
		return entries
	}
	all := 2 * copies * n
	return madeAPI{before: day("%sValue"), after: day("%s_value"), want: census{routes: 2 * copies, fields: all, breaking: 2 * all, renames: all}}
}

// casesOfViews has reads that give ten fields of their own for each view, and later one more.
func casesOfViews(n int) madeAPI {
	day := func(fields int) (entries []hartest.Entry) {
		for i := range copies * n {
			view := i % n
			members := list(fields, func(j int) string { return field("%sValue", 100*view+j) })
			entries = append(entries, read("/v1/"+word(i/n)+"?view="+word(view), "{"+members+"}"))
		}
		return entries
	}
	return madeAPI{before: day(10), after: day(11), want: census{routes: copies, fields: copies * n * 10, cases: copies * n}}
}

// taggedList returns objects of n cases, each with ten fields of its own, which start at the given one.
func taggedList(n, first int, format string) string {
	return "[" + list(n, func(i int) string {
		members := list(9, func(j int) string { return field("%sValue", first+10*i+j) })
		return fmt.Sprintf(`{"type":"%s",%s,%s}`, word(i), members, field(format, first+10*i+9))
	}) + "]"
}

// casesOfOneList renames a field in each case.
func casesOfOneList(n int) madeAPI {
	answer := func(format string) string { return `{"items":` + taggedList(n, 0, format) + "}" }
	return withAnswers(answer("%sValue"), answer("%s_value"), census{fields: 2 + 10*n, cases: n, breaking: n, renames: n})
}

// casesOfManyLists has lists of five cases, and a sixth on the second day.
func casesOfManyLists(n int) madeAPI {
	const known = 5
	answer := func(cases int) string {
		return "{" + list(n/known, func(i int) string { return fmt.Sprintf(`"%sItems":%s`, word(i), taggedList(cases, 100*i, "%sValue")) }) + "}"
	}
	return withAnswers(answer(known), answer(known+1), census{fields: n / known * (2 + 10*known), cases: n})
}
