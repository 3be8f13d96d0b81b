package standin

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// The support chat, and the file in it.
const (
	SupportChat = "chat-support"
	FileID      = "ZmlsZS0x_Q=="
	FileName    = "Справка 1.txt"
	FileContent = "Справка из банка-заглушки.\n"
)

const (
	chatsPerPage    = 2
	messagesPerPage = 4
)

type chats struct {
	chatToken   string
	chatExpires time.Time
	messages    []string // of the support chat, oldest first; the id of the nth is m<n>
}

var conversations = []string{
	`{"conversationId":"chat-support","title":"Поддержка","unreadMessagesCount":1,"updatedAt":"2026-03-01T21:30:00Z","message":{"content":{"text":"Справка готова"}}}`,
	`{"conversationId":"chat-helper","members":[{"name":"Помощник"}],"botInfo":{"login":"helper_bot"},"updatedAt":"2026-02-20T08:00:00Z"}`,
	`{"conversationId":"chat-news","botInfo":{"login":"news_bot"},"unreadMessagesCount":2,"updatedAt":"2026-02-01T08:00:00Z"}`,
}

func (b *Bank) addMessenger() {
	for i, text := range []string{"Здравствуйте", "Здравствуйте! Чем помочь?", "Нужна справка об остатке", "На каком языке?", "На русском"} {
		b.say([]string{"client", "manager"}[i%2], "text", `"text":`+quote(text))
	}
	b.say("manager", "file", fmt.Sprintf(`"text":"Справка готова","fileId":%q,"fileName":%s,"fileSize":"%d"`, FileID, quote(FileName), len(FileContent)))

	b.handle(http.MethodPost, hostTM, "/app/bank/api/v1/session/issueTokenBySSO", b.issueChatToken)
	b.chat(http.MethodGet, "/mobile", func(r Request) answer {
		offset, err := strconv.Atoi(r.Query.Get("offset"))
		if err != nil || offset < 0 || r.Query.Get("use_is_archived") != "false" {
			return bare("[]")
		}
		rest := conversations[min(offset, len(conversations)):]
		return answer{body: list(rest[:min(chatsPerPage, len(rest))])}
	})
	b.chat(http.MethodGet, "/unread", func(r Request) answer {
		if r.Header.Get("Accept") != "application/vnd.chats.chatapi.unread.out.v3+json" {
			return answer{status: http.StatusNotAcceptable}
		}
		return bare(`{"conversationIds":["chat-support","chat-news"],"groups":[],"screens":[]}`)
	})
	b.chat(http.MethodGet, "/{id}/messages", inSupport(b.listMessages))
	b.chat(http.MethodPost, "/{id}/messages", inSupport(b.postMessage))
	b.chat(http.MethodGet, "/{id}/files/{file}", func(r Request) answer {
		switch {
		case r.http.PathValue("file") != FileID:
			return answer{status: http.StatusInternalServerError}
		case r.http.PathValue("id") != SupportChat:
			return answer{status: http.StatusUnauthorized}
		}
		return answer{body: FileContent}.withHeader("Content-Type", "application/octet-stream").
			withHeader("x-amz-meta-filename-base64", base64.RawStdEncoding.EncodeToString([]byte(FileName)))
	})
}

func (b *Bank) say(role, kind, content string) (id string) {
	id = "m" + strconv.Itoa(len(b.messages)+1)
	at := time.Date(2026, 3, 1, 21, 25+len(b.messages), 0, 0, time.UTC).Format(time.RFC3339)
	b.messages = append(b.messages, fmt.Sprintf(`{"id":%q,"timestamp":%q,"messageType":%q,"author":{"role":%q},"content":{%s}}`, id, at, kind, role, content))
	return id
}

// EndChatToken retires the messenger's token before its time.
func (b *Bank) EndChatToken() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.chatToken = ""
}

func (b *Bank) issueChatToken(r Request) answer {
	var body struct {
		Token string `json:"ssoToken"`
	}
	if json.Unmarshal([]byte(r.Body), &body) != nil || !b.isLive(body.Token) || b.session.refreshed || !hasSharedCookies(r) {
		return coded("AUTH_REQUIRED", "The token is not accepted").withStatus(http.StatusUnauthorized)
	}
	encode := base64.RawURLEncoding.EncodeToString
	b.chatExpires = b.now().Add(time.Hour)
	b.chatToken = encode([]byte(`{"alg":"HS256"}`)) + "." + encode(fmt.Appendf(nil, `{"exp":%d}`, b.chatExpires.Unix())) + "." + b.secret("")
	return bare(`{"result":{"jwt":%q}}`, b.chatToken)
}

// chat adds a route that wants the messenger's token.
func (b *Bank) chat(method, path string, h handler) {
	b.handle(method, hostTM, "/app/bank/messenger/conversations"+path, func(r Request) answer {
		if len(r.http.Cookies()) > 1 || r.Header.Get("Tmsg-User-Agent") == "" {
			b.complain(r, "the messenger takes one cookie, and its own user agent")
		}
		if b.chatToken == "" || r.cookie("tmsgSessionID") != b.chatToken || b.now().After(b.chatExpires) {
			return bare("[%s]", coded("AUTH_REQUIRED", "Token inactive").body)
		}
		return h(r)
	})
}

func inSupport(h handler) handler {
	return func(r Request) answer {
		if r.http.PathValue("id") != SupportChat {
			return coded("CONVERSATION_NOT_FOUND", "Conversation not found").withStatus(http.StatusNotFound)
		}
		return h(r)
	}
}

func (b *Bank) listMessages(r Request) answer {
	end := len(b.messages)
	if before := r.Query.Get("messageId"); before != "" {
		n, _ := strconv.Atoi(before[1:]) // an id that is none of ours has nothing before it
		end = min(end, max(0, n-1))
	}
	page := slices.Clone(b.messages[max(0, end-messagesPerPage):end])
	slices.Reverse(page)
	return answer{body: list(page)}
}

func (b *Bank) postMessage(r Request) answer {
	var body struct {
		Content string `json:"content"`
		ID      string `json:"clientSideId"`
	}
	if r.Header.Get("Content-Type") != "application/vnd.chats.chatapi.text.message.in.v1+json" {
		return answer{status: http.StatusUnsupportedMediaType}
	}
	if json.Unmarshal([]byte(r.Body), &body) != nil || body.Content == "" || body.ID == "" {
		return coded("BAD_REQUEST", "Bad message").withStatus(http.StatusBadRequest)
	}
	return bare(`{"id":%q}`, b.say("client", "text", `"text":`+quote(body.Content)))
}
