package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kalka-mcp/kalka/cmd/kalka/internal/mcpclient"
	"github.com/kalka-mcp/kalka/server/locale"
	"github.com/kalka-mcp/kalka/server/setup"
)

// addClient prints a pack's entry for the person's MCP client, and adds it if they say so.
func (o *setupOptions) addClient(ctx context.Context, cmd *cobra.Command, d *setup.Dialog, ref string) (showsForms bool, err error) {
	name, err := o.chooseClient(ctx, d)
	if err != nil {
		return false, err
	}
	var serveFlags []string
	if url := o.window.network.standIn.String(); url != "" {
		serveFlags = append(serveFlags, "--"+upstreamFlag, url)
	}
	for _, file := range o.window.network.extraCA {
		serveFlags = append(serveFlags, "--extra-ca", file)
	}
	entry, err := serverEntry(cmd, ref, serveFlags)
	if err != nil {
		return false, err
	}
	client := mcpclient.All[name]
	d.Heading(locale.Words{RU: "Вот запись для настроек MCP в этой программе:\n\n%s", EN: "This is the entry for that client's MCP settings:\n\n%s"}, client.Render(entry))
	byHand := locale.Words{RU: "Добавьте её сами. Куда именно, подскажет команда: kalka mcp-config %s --client %s", EN: "Add it yourself. This says where: kalka mcp-config %s --client %s"}
	target := mcpclient.Target(name)
	if target == "" {
		d.Say(byHand, ref, name)
		return client.ShowsForms(), nil
	}
	yes, err := d.Confirm(ctx, locale.Words{RU: "Добавить её в настройки программы (%s)?", EN: "Add it to the client's settings (%s)?"}, target)
	if err != nil {
		return false, err
	}
	if !yes {
		d.Say(byHand, ref, name)
	} else if err := mcpclient.Add(ctx, name, entry); err != nil {
		d.Say(locale.Words{RU: "Не получилось: %v", EN: "That failed: %v"}, err)
		d.Say(byHand, ref, name)
	} else {
		d.Say(locale.Words{RU: "Добавлено.", EN: "Added."})
	}
	return client.ShowsForms(), nil
}

func (o *setupOptions) chooseClient(ctx context.Context, d *setup.Dialog) (string, error) {
	if o.client != "" {
		return o.client, nil
	}
	const other = "json"
	names := append(slices.DeleteFunc(mcpclient.Names(), func(name string) bool { return name == other }), other)
	menu := setup.Menu{
		Question: locale.Words{RU: "В какой программе вы говорите с ассистентом?", EN: "Which client do you talk to the assistant in?"},
		Choices:  slices.Clone(names), Default: len(names),
		Spells: func(line string, i int) bool { return strings.ReplaceAll(line, " ", "-") == names[i] },
	}
	menu.Choices[len(names)-1] = d.Language.Say(locale.Words{RU: "в другой", EN: "another"})
	i, err := d.Choose(ctx, menu)
	if err != nil {
		return "", err
	}
	return names[i], nil
}
