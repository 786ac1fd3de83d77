package scan_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"peerlens/internal/privacy/scan"
)

func scrub(key, value string) string {
	return scan.Replace(value, new(scan.Scanner).Find(value, new(scan.Names).Read(key).Hint))
}

func TestRemovesFromText(t *testing.T) {
	for text, want := range map[string]string{
		"write to Ann.O'Neil+trips@mail.example.co.uk.": "write to [email].",
		"пишите на иван@почта.рф, спасибо":              "пишите на [email], спасибо",
		"请发到zhang3@example.com谢谢":                       "请发到[email]谢谢",
		"ａｎｎ＠ｅｘａｍｐｌｅ．ｃｏｍ":                               "[email]",
		"example.com/u/ann%40example.com/trips":         "example.com/u/[email]/trips",
		"ann%2540example.com":                           "[email]",
		"13800138000@163.com":                           "[email]",
		"a@example.com,b@example.org":                   "[email],[email]",
		"+14155552671":                                  "[phone]",
		"%2B14155552671":                                "[phone]",
		"ring +44 (0)20 7946 0958 today":                "ring [phone] today",
		"(415) 555-2671":                                "[phone]",
		"555-123-4567 or 415.555.2671":                  "[phone] or [phone]",
		"room 12 415-555-2671 2 nights":                 "room 12 [phone] 2 nights",
		"call me at 4155552671":                         "call me at [phone]",
		"020 7946 0958":                                 "[phone]",
		"06 12 34 56 78":                                "[phone]",
		"тел. 8 (916) 123-45-67":                        "тел. [phone]",
		"+7\u00a0916\u00a0123\u201145\u201167":          "[phone]",
		"мой89161234567":                                "мой[phone]",
		"телефон 123-45-67":                             "телефон [phone]",
		"联系我13800138000谢谢":                              "联系我[phone]谢谢",
		"１３８００１３８０００":                                   "[phone]",
		"138 0013 8000，010-12345678":                    "[phone]，[phone]",
		"电话：62345678":                                   "电话：[phone]",
		"13800138000 13900139000":                       "[phone] [phone]",
		"4242424242424242":                              "[card]",
		"paid 4242 4242 4242 4242 12/29":                "paid [card] 12/29",
		"5555-5555-5555-4444":                           "[card]",
		"3782 822463 10005":                             "[card]",
		"卡６２０００００００００００００５":                             "卡[card]",
		"11010519491231002X":                            "[document]",
		"078-05-1120":                                   "[document]",
		"from 203.0.113.7:443.":                         "from [ip]:443.",
		"1.2.3.4":                                       "[ip]",
		"[2001:db8::1]:80":                              "[[ip]]:80",
		"source:2001:db8:0:0:0:0:2:1":                   "source:[ip]",
		"::ffff:203.0.113.7":                            "[ip]",
		"/book?first_name=Ann&nights=2":                 "/book?first_name=[name]&nights=2",
		`{"passport": "X123","n":`:                      `{"passport": "[document]","n":`,
	} {
		assert.Equal(t, want, scrub("note", text))
	}
}

func TestLeavesInText(t *testing.T) {
	for _, text := range []string{
		"1306415010221662247", "9223372036854775807", "2147483647", "0123", "4242424242424241",
		"840af28b-d73b-4f3b-80b3-bd34c6f624f1", "42424242-4242-4242-8242-138001380001", "ORD-13800138000",
		"112-1234567-1234567", "4006381333931", "978-0-306-40615-7", "0-306-40615-2", "02134-1234",
		"1798750308", "1798750308123", "1798750308123456", "20261201103000", "1798750308.123",
		"2026-12-01", "2026-12-01T10:00:00.250+03:00", "2026-12-01 10:00:00 +0300", "01-12-2026 10:30", "01.12.26 10.30",
		"01.12.2026 - 08.12.2026", "2026年12月1日", "2023 2024 2025 2026", "call on 2026-12-01",
		"1299.99", "13800138000.50", "15 000 000 000 ₽", "1,299,000.00", "+12345678.90", "100 200 3000", "50% off",
		"55.755826, 37.617300", "-0.13800138000", "1.2.3", "v1.2.3.4", "version 10.0.1.2", "версия 1.2.3.4", "10.0.19045.3803",
		"1.2.3.4.5", "Chrome/120.0.0.0", "1.0.0+20130313144700", "react@18.2.0", "logo@2x.png", "@peerlens", "std::add", "10:20:30",
		"Hotel 1898 Barcelona", "Гостиница Москва 5*", "北京王府井希尔顿酒店", "iPhone 15 128 256 512", "?page=2&sort=price",
	} {
		assert.Equal(t, text, scrub("note", text))
	}
}

func TestNameSettlesAmbiguousValues(t *testing.T) {
	for _, c := range [][3]string{
		{"app_version", "1.2.3.4", "1.2.3.4"},
		{"peer", "1.2.3.4", "[ip]"},
		{"session_id", "1.2.3.4", "[ip]"},
		{"order_no", "13800138000", "13800138000"},
		{"订单编号", "13800138000", "13800138000"},
		{"amountMinor", "15000000000", "15000000000"},
		{"value", "13800138000", "[phone]"},
		{"order_no", "+8613800138000", "[phone]"},
		{"sku", "4242424242424242", "4242424242424242"},
		{"paid_with", "4242424242424242", "[card]"},
		{"card", "4242424242424241", "[card]"},
		{"card", "visa", "visa"},
		{"mobile", "4155552671", "[phone]"},
		{"value", "4155552671", "4155552671"},
	} {
		assert.Equal(t, c[2], scrub(c[0], c[1]), c[0])
	}
}

func TestFieldNames(t *testing.T) {
	var names scan.Names
	for kind, keys := range map[scan.Kind]string{
		scan.Email:      "email E-Mail userEmail customeremail emails email_address 邮箱 почта",
		scan.Phone:      "phone phone2 phoneNumber home_phone mobile_number телефон_клиента 手机号 联系电话",
		scan.PersonName: "first_name lastName FULLNAME guest_name customerName user.name traveller_names имя ФИО 姓名 收件人",
		scan.Address:    "address billing_address addressLine1 street hotel_guest_address item_address адрес 收货地址",
		scan.Document:   "passport passport_id passportNo SSN national_id номер_паспорта 身份证号",
		scan.BirthDate:  "dob date_of_birth birthDate дата_рождения 生日",
		scan.Card:       "card_number creditCard 银行卡号",
		scan.IP:         "ip clientIP IPAddress X-Forwarded-For ipv4",
		scan.Secret:     "password access_token cvv",
		scan.Location:   "user_lat",
		"": "hotel_name product_name event_name file_name city hotel_address email_opt_in phone_type has_passport " +
			"address_id postcode zip ship_date description tip mobile_os user_id client_version lat название_отеля " +
			"адрес_отеля 酒店名称 酒店地址 手机型号 nights",
	} {
		for key := range strings.FieldsSeq(keys) {
			assert.Equal(t, kind, names.Read(key).Kind, key)
		}
	}
	assert.Equal(t, scan.Email, names.Read("ann@example.com").Holds)
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"a@b.cd +1 (415) 555-2671", "１３８%40%2540", "x:2001:db8::1 1.2.3.4", `"dob": "1`, "11010519491231002X 1"} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, s string, hint uint8) {
		end := 0
		for _, m := range new(scan.Scanner).Find(s, scan.Hint(hint%5)) {
			require.True(t, end <= m.Start && m.Start < m.End && m.End <= len(s), "%v", m)
			end = m.End
		}
		if utf8.ValidString(s) {
			require.True(t, utf8.ValidString(scrub(s, s)))
		}
	})
}
