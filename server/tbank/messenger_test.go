package tbank_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/kalka-mcp/kalka/redact/vault"
	"github.com/kalka-mcp/kalka/server/servertest"
	"github.com/kalka-mcp/kalka/server/tbank/internal/banktest"
	"github.com/kalka-mcp/kalka/server/tbank/standin"
)

const (
	chats       = "/app/bank/messenger/conversations"
	issueToken  = "POST tm.t-bank-app.ru/app/bank/api/v1/session/issueTokenBySSO"
	listChats   = "GET tm.t-bank-app.ru" + chats + "/mobile"
	readSupport = "GET tm.t-bank-app.ru" + chats + "/chat-support/messages"
	postSupport = "POST tm.t-bank-app.ru" + chats + "/chat-support/messages"
)

func TestConversations(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("messenger_conversations", ""), "next_offset", "2", "conversations.1.title", "Помощник",
		"conversations.0", `{"conversation_id":"chat-support","title":"Поддержка","unread":1,"updated":"2026-03-02T00:30:00+03:00","last_message":"Справка готова"}`)
	sent, saved := r.Sent(issueToken, listChats), r.Vault().Values
	assert.Equal(t, sent[0].Body, fmt.Sprintf(`{"ssoToken":%q}`, saved["access_token"]))
	assert.Equal(t, sent[1].RawQuery, "use_is_archived=false&offset=0")
	assert.Equal(t, sent[1].Header.Get("Cookie"), "tmsgSessionID="+saved["messenger_token"])
	assert.Equal(t, sent[1].Header.Get("Tmsg-User-Agent"), "com.idamob.tinkoff.android:7.31.6; tmsg-sdk-iOS:1.0.0; iOS:1.0; device:StandIn1,1")

	has(t, c.OK("messenger_conversations", `{"offset":2}`), "conversations.0.title", "news_bot", "next_offset", "3")
	has(t, c.OK("messenger_conversations", `{"archived":true}`), "conversations", "[]", "next_offset", "")
	assert.Equal(t, r.Sent(listChats, listChats)[1].RawQuery, "use_is_archived=true&offset=0")

	has(t, c.OK("messenger_unread", ""), "conversations.#", "2", "conversations.0.title", "Поддержка", "conversations.1.title", "news_bot", "warning", "")
	r.Sent("GET tm.t-bank-app.ru"+chats+"/unread", listChats, listChats)
	r.Answer(chats+"/mobile", 200, `[{"conversationId":"other"}]`)
	unnamed := c.OK("messenger_unread", "")
	has(t, unnamed, "conversations.1", `{"conversation_id":"chat-news"}`)
	assert.Check(t, unnamed.Get("warning") != "")
	r.Sent("GET tm.t-bank-app.ru"+chats+"/unread", listChats, listChats, listChats)
}

func TestMessages(t *testing.T) {
	r, c := banktest.Start(t)
	has(t, c.OK("messenger_messages", `{"conversation_id":"chat-support"}`), "total", "4", "before_id", "m3", "messages.0.id", "m3",
		"messages.3.text", "Справка готова", "messages.3.file_id", standin.FileID, "messages.3.file_size", "49", "messages.3.role", "manager")
	assert.Equal(t, r.Sent(issueToken, readSupport)[1].RawQuery, "direction=before")
	has(t, c.OK("messenger_messages", `{"conversation_id":"chat-support","before_id":"m3"}`), "messages.#", "2", "messages.0.text", "Здравствуйте")
	assert.Equal(t, r.Sent(readSupport)[0].RawQuery, "direction=before&messageId=m3")
	has(t, c.OK("messenger_messages", `{"conversation_id":"chat-support","limit":2,"offset":1,"max_chars":5}`), "next_offset", "3", "before_id", "",
		"messages.0.id", "m4", "messages.0.text", "На ка…", "messages.0.text_cut", "true", "messages.1.id", "m5")

	assert.Equal(t, c.Fails("messenger_messages", `{"conversation_id":"nobody"}`, "SERVICE_ERROR").Error.ServiceCode, "CONVERSATION_NOT_FOUND")
	r.Answer(chats+"/chat-support/messages", 200, `[{"errorCode":"BUSY","errorMessage":"Later"}]`)
	c.Fails("messenger_messages", `{"conversation_id":"chat-support"}`, "SERVICE_ERROR")
	r.Answer(chats+"/chat-support/messages", 200, `[{"id":"b","timestamp":"2026-01-01T00:00:00.5Z"},{"id":"c","timestamp":"2026-01-02T00:00:00Z"},{"id":"a","timestamp":"2026-01-01T00:00:00Z"}]`)
	has(t, c.OK("messenger_messages", `{"conversation_id":"chat-support"}`), "messages.0.id", "a", "messages.1.id", "b", "messages.2.id", "c")

	r.Take()
	for _, id := range []string{"..", "a/b", "a%2fb", "a?b", "a b"} {
		c.Fails("messenger_messages", fmt.Sprintf(`{"conversation_id":%q}`, id), "INVALID_ARGUMENT")
		c.Fails("messenger_file", fmt.Sprintf(`{"conversation_id":"a","file_id":%q}`, id), "INVALID_ARGUMENT")
	}
	r.Sent()
}

func TestMessengerToken(t *testing.T) {
	r, c := banktest.Start(t)
	c.OK("messenger_conversations", "")
	r.Take()

	r.EndChatToken() // the bank says so under HTTP 200
	c.OK("messenger_conversations", "")
	r.Sent(listChats, issueToken, listChats)

	r.EditVault(func(s *vault.Secrets) { s.Values["messenger_token"] = "e30.eyJleHAiOjF9.c2ln" }) // {"exp":1}
	c.OK("messenger_conversations", "")
	r.Sent(issueToken, listChats)

	c.OK("refresh_session", "") // the messenger refuses the token that this gives
	r.EndChatToken()
	c.OK("messenger_conversations", "")
	r.Sent(grant, listChats, issueToken, authorize, step, grant, ping, issueToken, listChats)

	r.Answer(chats+"/mobile", 200, `{"errorCode":"TOKEN_EXPIRED"}`)
	c.Fails("messenger_conversations", "", "SESSION_EXPIRED")
	r.Sent(listChats, issueToken, listChats)
}

func TestMessengerTokenIsMintedOnce(t *testing.T) {
	r, c := banktest.Start(t)
	callAtOnce(t, []*servertest.Client{c, r.Serve(servertest.Options{})}, 1, "messenger_conversations")
	r.Sent(append([]string{issueToken}, slices.Repeat([]string{listChats}, 10)...)...)
}

func TestAMessageAsksThePerson(t *testing.T) {
	r, _ := banktest.Start(t)
	const args = `{"conversation_id":"chat-support","text":"Закройте\nмой счёт"}`
	wary := r.Serve(servertest.Options{Person: servertest.Decline})
	wary.Fails("messenger_send", args, "NOT_CONFIRMED")
	assert.Check(t, is.Contains(lastDialog(wary), "\n> Закройте\n> мой счёт\n"))
	r.Sent(issueToken, readSupport, readSupport)
	has(t, r.Serve(servertest.Options{Person: servertest.Accept}).OK("messenger_send", args), "sent", "true")
}

func TestSend(t *testing.T) {
	r, c := banktest.Start(t)
	const args = `{"conversation_id":"chat-support","text":"Спасибо, \"{$vault.access_token}\""}`
	has(t, c.OK("messenger_send", args), "sent", "true", "message_id", "m7")
	sent := r.Sent(issueToken, readSupport, postSupport)[2]
	assert.Check(t, is.Regexp(`^\{"content":"Спасибо, \\"\{\$vault.access_token\}\\"","clientSideId":"[0-9a-f-]{36}","assistant":\{"inputType":"default"\}\}$`, sent.Body))
	assert.Equal(t, sent.Header.Get("Accept"), "application/vnd.chats.chatapi.text.message.out.v1+json")
	has(t, c.OK("messenger_messages", `{"conversation_id":"chat-support","limit":1}`), "messages.0.id", "m7", "messages.0.role", "client")
	r.Take()
	c.Fails("messenger_send", `{"conversation_id":"chat-support","text":" "}`, "INVALID_ARGUMENT")

	// A message whose fate is not known is never sent again, nor one to a chat that has drifted.
	answer := func(read string, post http.HandlerFunc) {
		r.Override(chats+"/chat-support/messages", func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPost {
				post(w, req)
			} else {
				_, _ = io.WriteString(w, read)
			}
		})
	}
	for _, post := range []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") },
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		answer("[]", post)
		c.Fails("messenger_send", args, "OUTCOME_UNKNOWN")
		r.Sent(readSupport, postSupport)
	}
	answer("[]", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	c.Fails("messenger_send", args, "OUTCOME_UNKNOWN")
	r.Sent(readSupport, postSupport)

	// Only the messenger's own word that the token is dead brings a second try.
	answer("[]", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `[{"errorCode":"AUTH_REQUIRED"}]`)
	})
	c.Fails("messenger_send", args, "SESSION_EXPIRED")
	r.Sent(readSupport, postSupport, issueToken, readSupport, postSupport)

	answer(`[{"messageId":"m1"}]`, http.NotFound)
	c.Fails("messenger_send", args, "CONTRACT_DRIFT")
	r.Sent(readSupport)
}

func TestMessengerFile(t *testing.T) {
	r, c := banktest.Start(t)
	dir := t.TempDir()
	r.Set("download_dir", dir)
	args := fmt.Sprintf(`{"conversation_id":"chat-support","file_id":%q}`, standin.FileID)
	path := chats + "/chat-support/files/" + standin.FileID
	c.OK("messenger_unread", "")
	r.Take()
	r.EndChatToken() // the refusal must not be saved as the file
	assertSaved(t, c.OK("messenger_file", args), filepath.Join(dir, standin.FileName), standin.FileContent)
	assert.Equal(t, r.Sent("GET tm.t-bank-app.ru"+path, issueToken, "GET tm.t-bank-app.ru"+path)[0].Header.Get("Accept"), "application/octet-stream")

	c.Fails("messenger_file", fmt.Sprintf(`{"conversation_id":"chat-news","file_id":%q}`, standin.FileID), "NO_SUCH_FILE")
	c.Fails("messenger_file", `{"conversation_id":"chat-support","file_id":"none"}`, "NO_SUCH_FILE")
	assert.Check(t, is.Len(r.Take(), 2), "a 401 here is no dead session")

	for name, content := range map[string]string{
		"счёт.json": `{"status":"error","error":"it is the file's own"}`,
		"page.html": `<html><body><input type="password"> captcha</body></html>`,
	} {
		r.Override(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", `attachment; filename="`+url.PathEscape("../"+name)+`"`)
			_, _ = io.WriteString(w, content)
		})
		assertSaved(t, c.OK("messenger_file", args), filepath.Join(dir, name), content)
	}
	r.Answer(path, 200, "")
	assert.Check(t, c.Call("messenger_file", args).Error != nil)
}
