package redact

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestWords(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "__": "", "user_id": "user id", "X-Api-Key": "x api key", "users.get": "users get",
		"productId": "product id", "HTTPServer": "http server", "userIDs": "user ids", "maskedFIO": "masked fio",
		"IPv6Address": "ipv6 address", "authV2": "auth v2", "sha256Sum": "sha256 sum", "has_24h_delivery": "has 24h delivery",
		"3DSecure": "3d secure", "X5ID": "x5 id", "filter[status]": "filter status", "ДатаСоздания": "дата создания",
	} {
		assert.Check(t, strings.Join(Words(name), " ") == want, "%q: got %q", name, Words(name))
	}
}

func TestIsIDName(t *testing.T) {
	checkAll(t, IsIDName, true, `id ID _id ids user_id productId productIDs userid uuid offer_uuid guid slug code sap_code
		sku product_plu login username userName handle address_id cardId id_str X-Request-Id`)
	checkAll(t, IsIDName, false, `paid valid void grid android plus name title identity id_type barcodeType session_id door_code`, "")
}

func TestIsSecretName(t *testing.T) {
	checkAll(t, IsSecretName, true, `authorization Proxy-Authorization x-authorization cookie Set-Cookie cookies token
		access_token refreshToken server_token id_token api_key apikey X-API-KEY sessionid sessionId JSESSIONID PHPSESSID sid
		csrf x-csrf-token csrfmiddlewaretoken SSO_SESSION SSO_CONVERSATION_CSRF_a api_sso_id __P__wuid password
		password_repeat password2 newPassword user[password] pass pin auth:pin pinCode otp sms_code cvv cvv2 signature
		X-Amz-Signature client_secret privateKey ca_key token_value Пароль`)
	checkAll(t, IsSecretName, false, `token_type tokenExpiresAt token_url author authority next_page_token pageToken nextToken
		keyword key sort_key publicKey idempotency_key has_password password_length shipping spin pinned pin_color compass
		boarding_pass promo_code session_status sessions design user-agent x-platform Access-Control-Allow-Credentials`, "")
}

func TestIsPersonalName(t *testing.T) {
	checkAll(t, IsPersonalName, true, `phone phoneNumber mobile_phone msisdn email clientEmail e-mail emails address addresses
		address1 address_line_2 streetAddress1 street house flat entrance floor delivery_floor doorCode zip postal_code
		first_name lastName firstNameEn surname full_name customer_name maskedFIO recipient cardHolder passport
		passport_number snils inn birthDate date_of_birth birthday card_number pan account_number lat lon latitude
		coordinates comment courier_comment comment_for_courier delivery_instructions Телефон ДатаРождения`)
	checkAll(t, IsPersonalName, false, `name title product_name bankName city address_id phone_type email_verified has_phone
		shop_address support_phone price_floor flat_rate latency company iPhone headphones comments comments_url
		byEmail username user_id card_id created_at order_number`, "")
}
