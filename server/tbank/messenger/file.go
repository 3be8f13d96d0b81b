package messenger

import (
	"cmp"
	"context"
	"encoding/base64"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/kalka-mcp/kalka/contracts/upstream"
	"github.com/kalka-mcp/kalka/server"
	"github.com/kalka-mcp/kalka/server/tbank/internal/api/messengerapi"
	"github.com/kalka-mcp/kalka/server/tbank/internal/bank"
)

type fileArgs struct {
	chatArgs
	FileID upstream.ID `json:"file_id" max:"256" pattern:"[A-Za-z0-9_=-]+"`
	bank.SaveArgs
}

func (t tools) file(ctx context.Context, a fileArgs) (bank.Saved, error) {
	to, err := t.Destination(a.SaveArgs)
	if err != nil {
		return bank.Saved{}, err
	}
	answer, err := bank.Do(ctx, t.Session, bank.Messenger, func(ctx context.Context) (upstream.Response, error) {
		return messengerapi.New(t.Upstream).MessengerFile(ctx, messengerapi.MessengerFileArgs{ConversationID: a.ConversationID, FileID: a.FileID})
	})
	switch e := server.AsError(err); {
	case e != nil && e.Operation == "messenger_file" && (e.Status == http.StatusUnauthorized || e.Status == http.StatusInternalServerError):
		return bank.Saved{}, server.Errorf("NO_SUCH_FILE", "That chat has no such file (HTTP %d). Take both ids from messenger_messages.", e.Status)
	case err != nil:
		return bank.Saved{}, err
	case len(answer.Body) == 0:
		return bank.Saved{}, server.Errorf(upstream.ServiceError, "Nothing was saved: the bank sent an empty file.")
	}
	return to.Save(cmp.Or(nameIn(answer.Header), "file-"+string(a.FileID)), answer.Body)
}

func nameIn(h http.Header) string {
	encoded := strings.NewReplacer("=", "", "-", "+", "_", "/").Replace(h.Get("X-Amz-Meta-Filename-Base64"))
	if name, err := base64.RawStdEncoding.DecodeString(encoded); err == nil && len(name) > 0 && utf8.Valid(name) {
		return string(name)
	}
	_, params, _ := mime.ParseMediaType(h.Get("Content-Disposition")) // one that cannot be read has no name
	if name, err := url.PathUnescape(params["filename"]); err == nil {
		return name
	}
	return params["filename"]
}
