package redact

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

var maskedAnswers = []string{
	`{"z":1.50,"a":9007199254740993,"e":1E+400,"n":null,"t":[true,{}],"s":"a\nb <&>"}`,
	`{"id":"4111111111111111","order_ids":["79001234567","k9Xq2Wm7Rt4Zx0bLp3Vn8Yc"],"sku":"SKU-ABCDEF","bookingNumber":"4111111111111111"}`,
	`{"next":"9f86d081884c7d659a2feaa0c55ad015","next_page_token":"eyJvZmZzZXQiOjIwLCJxIjoibWlsayJ9","price":"89.99","at":"2026-01-31T10:00:00Z"}`,
	`{"image":"https://cdn.example/9f86d081884c7d659a2feaa0c55ad015/4111111111111111@2x.png?w=320&v=k9Xq2Wm7Rt4Zx0bLp3Vn8Yc#top"}`,
	`{"images":{"mobile":"https://cdn.example/1.png"},"card":{"title":"Milk"},"shop_address":"ул. Тверская, 5"}`,
	`{"bySku":{"SKU-ABCDEF":1,"735711":2,"0b9e6f0c-1b2d-4e3f-8a4b-5c6d7e8f9a0b":3},"ids":{"a1b2c3":"4111111111111111"}}`,
	`{"token":"‹a›","token_type":"Bearer","password":"","otp":null,"session":{"id":"‹a›","on":true},"emails":["‹a›","‹b›"]}`,
	`{"address":{"id":"735711","city":"‹Town›","parts":[{"name":"‹a›"}],"fee":"10.00"},"passport":{"id":"‹1›"}}`,
	`{"name":"‹Mira›","email":"‹m›","product":{"name":"Milk"},"user":{"id":"u1","name":"‹Mira›"},"author":"‹Mira›"}`,
	`{"recipient":{"name":"‹Mira›","bank":"Some"},"fields":[{"value":"‹Mira›","name":"maskedFIO"},{"name":"fat","value":"3"}]}`,
	`{"login":"‹mira@example.com›","username":"‹79001234567›","handle":"mira85","id":"‹` + sampleJWT + `›","code":"‹+79001234567›"}`,
	`{"text":"call ‹+7 900 123-45-67›","echo":"‹k9Xq2Wm7Rt4Zx0bLp3Vn8Yc›","number":"‹4111111111111111›","pos":"‹37.617300 55.755826›"}`,
	`{"url":"https://a.example/f/12?X-Amz-Signature=‹abc›&id=5&key=‹abcdefgh›&to=‹m%40example.com›#access_token=‹abc›"}`,
	`{"next":"https://a.example/reset/‹k9Xq2Wm7Rt4Zx0b›?back=‹https%3A%2F%2Fb.example%2F%3Fsid%3D1›","link":"/pay?sessionid=‹a›"}`,
	`{"payload":"{\"pin\":\"‹1›\",\"id\":\"4111111111111111\"}"}`,
}

func TestJSON(t *testing.T) {
	cases := map[string]string{
		`{"pan":"4111 1111 1111 1234","phone":79001234567,"lat":55.75,"cvv":123}`:             `{"pan":"****1234","phone":"****67","lat":"[redacted]","cvv":"[redacted]"}`,
		`{"card":{"id":"c1","number":"4111111111111234"},"user":{"card":"7789000012345678"}}`: `{"card":{"id":"c1","number":"****1234"},"user":{"card":"****5678"}}`,
		`{"a@b.co":1,"+79001234567":{"a@b.co":2},"79001234568":3}`:                            `{"[redacted-1]":1,"[redacted-2]":{"[redacted-1]":2},"[redacted-3]":3}`,
		`{"[redacted-1]":1,"a@b.co":2,"x":3,"x\u200b":4,"x":5}`:                               `{"[redacted-1]":1,"[redacted-1] (2)":2,"x":3,"x (3)":4,"x (4)":5}`,
		`{"pass\u200bword":"a", "s":"a\u202eb\u0000"}`:                                        `{"password":"[redacted]","s":"ab"}`,
		`["https://bob:pw@a.example/1"]`:                                                      `["https://a.example/1"]`,
		"\"a\xffb\"":                                                                          "\"a\ufffdb\"",
		`{"n":1,"token":"abc`:                                                                 `"{\"n\":1,\"token\":\"[redacted]"`,
		`1 mira@example.com`:                                                                  `"1 [redacted]"`,
		`[1,]`:                                                                                `"[1,]"`,
		``:                                                                                    `""`,
	}
	for _, marked := range maskedAnswers {
		in, want := unmark(marked)
		cases[in] = want
	}
	for in, want := range cases {
		v := jsontext.Value(in)
		assert.Check(t, cmp.Equal(string(JSON(v)), want))
		assert.Check(t, cmp.Equal(string(v), in), "the argument was changed")
	}
}

func TestJSONOptions(t *testing.T) {
	underBill := func(names []string, _ string) bool { return names[0] == "bill" && names[len(names)-1] != "phone" }
	for _, test := range []struct {
		options JSONOptions
		marked  string
	}{
		{JSONOptions{Personal: true}, `{"lastName":"Berg","phone":79001234567,"to":{"a@b.co":1},"text":"ask a@b.co, surname=Berg pin=‹1234›","address":{"city":"Town","token":"‹a›"}}`},
		{JSONOptions{Personal: true}, `{"password":"‹a›","session":{"email":"‹a@b.co›"},"note":"‹` + sampleJWT + `›","inner":"{\"email\":\"a@b.co\",\"pin\":\"‹1›\"}"}`},
		{JSONOptions{Numbers: true}, `{"input_tokens":1500000,"session":3,"auth":{"retries":100,"expires":1767225600},"token":"‹12›"}`},
		{JSONOptions{Keep: underBill}, `{"bill":{"inn":"7700123456","pin":"‹1›","rows":[{"value":"‹a›","name":"phone"},{"name":"inn","value":1}]},"inn":"‹1›"}`},
	} {
		in, want := unmark(test.marked)
		assert.Check(t, cmp.Equal(string(test.options.Filter(jsontext.Value(in))), want))
	}
	const secrets = `{"pin":1234,"cvv":123,"sms_code":4821,"token":83749201,"session":{"id":83749201,"lat":55.75},"f":{"name":"otp","value":123}}`
	assert.Equal(t, string(JSONOptions{Numbers: true}.Filter(jsontext.Value(secrets))), string(JSON(jsontext.Value(secrets))))
}

func TestHasMask(t *testing.T) {
	for _, text := range []string{"[REDACTED]", "&#91;redacted&#93;", `\u005bredacted\u005d`, "[redacted]", "to [redacted-12].", "call ****67", "?to=%5Bredacted%5D"} {
		assert.Check(t, HasMask(text), text)
	}
	for _, text := range []string{"", "redacted", "**bold** 12", "********"} {
		assert.Check(t, !HasMask(text), text)
	}
}

func TestJSONTooDeep(t *testing.T) {
	deep := strings.Repeat("[", 10001) + `{"pin":1234}` + strings.Repeat("]", 10001)
	out := JSON(jsontext.Value(deep))
	assert.Check(t, out.Kind() == '"' && !strings.Contains(string(out), "1234"))
}
