package bills

import (
	"context"
	"strings"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/payapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
	"github.com/kalka-mcp/kalka/server/tbank/internal/remit"
)

type providersArgs struct {
	Group      string      `json:"group,omitzero"`
	Query      string      `json:"query,omitzero" about:"Filters this page only"`
	Page       int         `json:"page" default:"1" min:"1"`
	ProviderID upstream.ID `json:"provider_id,omitzero"`
	Pages      int         `json:"pages" default:"5" min:"1" max:"50" about:"To search for provider_id"`
}

// A catalogue holds the groups, a page or one provider.
type catalogue struct {
	Groups    []server.Text    `json:"groups,omitzero"`
	Provider  *remit.Provider  `json:"provider,omitzero"`
	Page      int              `json:"page,omitzero"`
	Pages     int              `json:"total_pages,omitzero"`
	Total     int              `json:"total_providers,omitzero"`
	Note      string           `json:"note,omitzero"`
	Providers []remit.Provider `json:"providers,omitzero"`
}

func (t tools) providers(ctx context.Context, a providersArgs) (catalogue, error) {
	group, query := strings.TrimSpace(a.Group), bank.Fold(a.Query)
	switch {
	case a.ProviderID != "":
		p, err := remit.Find(ctx, t.Session, a.ProviderID, group, a.Pages)
		return catalogue{Provider: &p}, err
	case group == "" && query == "" && a.Page == 1:
		return t.groups(ctx)
	}
	page, err := remit.ReadPage(ctx, t.Session, group, a.Page)
	out := catalogue{Page: a.Page, Pages: page.Pages, Total: page.Total, Providers: []remit.Provider{}}
	for _, p := range page.Providers {
		if strings.Contains(bank.Fold(string(p.Name)+" "+string(p.ID)), query) {
			out.Providers = append(out.Providers, remit.Provider{ID: p.ID, Name: p.Name})
		}
	}
	if len(page.Providers) == 0 {
		out.Note = "The bank gave nothing, as it also does for a group that it knows by another name. Check the group and the page."
	} else if query != "" {
		out.Note = "query filtered this page only. The provider may be on another."
	}
	return out, err
}

func (t tools) groups(ctx context.Context) (catalogue, error) {
	lists, err := payapi.New(t.Upstream).BillGroups(ctx)
	out := catalogue{Groups: []server.Text{}}
	for _, list := range lists {
		for _, g := range list.Groups {
			out.Groups = append(out.Groups, server.Text(g.Name))
		}
	}
	return out, err
}
