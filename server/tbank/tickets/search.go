package tickets

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/redact"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/ticketapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type searchArgs struct {
	Query  string `json:"query" min:"1" max:"200"`
	Screen string `json:"screen" default:"afisha" enum:"services,afisha,movie_main,concerts_main,spectacle_main,exhibition_main,grocery"`
	Limit  int    `json:"limit" default:"20" max:"100"`
}

type hit struct {
	Type     server.Text `json:"type"`
	EventID  server.Text `json:"event_id,omitzero"`
	ObjectID server.Text `json:"object_id,omitzero"`
	ID       server.Text `json:"id,omitzero"`
	Name     server.Text `json:"name,omitzero"`
	Details  server.Text `json:"details,omitzero"`
}

type hitList struct {
	// Unreadable counts the hits with neither a name nor an id.
	Unreadable int    `json:"unreadable,omitzero"`
	More       string `json:"more,omitzero"`
	Hits       []hit  `json:"hits"`
}

const (
	maxHits = 100
)

func (t tools) search(ctx context.Context, a searchArgs) (out hitList, err error) {
	limit := cmp.Or(a.Limit, maxHits)
	answer, err := ticketapi.New(t.Upstream).TicketsSearch(ctx, ticketapi.TicketsSearchArgs{Screen: a.Screen, Text: a.Query, Count: int64(limit)})
	out.add(answer.Hits)
	if len(answer.Hits) >= limit || len(out.Hits) >= limit {
		out.Hits, out.More = out.Hits[:min(limit, len(out.Hits))], "There may be more: narrow the query, or raise the limit."
	}
	if a.Screen == "services" { // which also finds the user's contacts
		for i := range out.Hits {
			for _, text := range []*server.Text{&out.Hits[i].ID, &out.Hits[i].Name, &out.Hits[i].Details} {
				*text = server.Text(redact.Text(string(*text)))
			}
		}
	}
	return out, err
}

type hitSource = ticketapi.TicketsSearchResultHitSource

// add reads hits of several forms. They may come in blocks, which the contract follows two deep.
func (l *hitList) add(hits []ticketapi.TicketsSearchResultHit) {
	for _, outer := range hits {
		source, _ := outer.Source.Get()
		l.keep(readHit(outer.Type, outer.ID, source), outer.Members.IsZero())
		for _, inner := range outer.Members.Or(nil) {
			source, _ := inner.Source.Get()
			l.keep(readHit(inner.Type, inner.ID, hitSource(source)), inner.Members.IsZero())
			for _, last := range inner.Members.Or(nil) {
				source, _ := last.Source.Get()
				l.keep(readHit(last.Type, last.ID, hitSource(source)), true)
			}
		}
	}
}

func (l *hitList) keep(h hit, alone bool) {
	switch {
	case h.Type == "masterWidget" || h.Type == "block_marker" || h.Type == "universal_block" && !alone:
	case h.Type == "universal_block" || cmp.Or(h.Name, h.EventID, h.ObjectID, h.ID) == "":
		l.Unreadable++
	default:
		l.Hits = append(l.Hits, h)
	}
}

var venueTypes = []server.Text{"cinema", "concerthall", "theatre", "museum"}

func readHit(kind, id upstream.Optional[string], s hitSource) hit {
	h := hit{Type: bank.Text(kind), EventID: bank.Text(s.EventID), ObjectID: bank.Text(s.ObjectID)}
	if h.EventID == "" && h.ObjectID == "" {
		h.EventID, h.ObjectID, h.ID = idsInLink(s.Link.Or(""))
	}
	if h.EventID == "" && h.ObjectID == "" {
		h.ID = cmp.Or(h.ID, bank.Text(s.ID), bank.Text(id))
		if slices.Contains(venueTypes, h.Type) {
			h.ObjectID, h.ID = h.ID, ""
		}
	}
	h.Name = cmp.Or(bank.Text(s.Event), bank.Text(s.Object), bank.Text(s.Name), bank.Text(s.Title))
	var details []string
	for _, detail := range []upstream.Optional[string]{s.Object, s.Date, s.Price, s.City, s.Address, s.Subtitle} {
		if text := bank.Text(detail); text != "" && text != h.Name {
			details = append(details, string(text))
		}
	}
	h.Details = server.Text(strings.Join(details, "; "))
	return h
}

// idsInLink reads a card's deep link, which is the only place where it has an id.
func idsInLink(link string) (event, venue, other server.Text) {
	path, query, _ := strings.Cut(link, "?")
	values, _ := url.ParseQuery(query) // it keeps the pairs that are sound
	_, rest, _ := strings.Cut(path, "/Venue/")
	digits := strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789"))
	return server.Text(cmp.Or(values.Get("movieId"), values.Get("eventId"))), server.Text(cmp.Or(values.Get("cinemaId"), digits)), server.Text(values.Get("id"))
}
