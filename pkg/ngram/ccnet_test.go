package ngram

import "testing"

func TestTextIsPreparedAsForCCNet(t *testing.T) {
	for text, want := range map[string]string{
		" Café №12: ÉTÉ\nİki\t٣ １ \n": "cafe №00: eteiki0 0",
		"“ΟΔΟΣ”—wait…（天．）\u2329":      `"οδος" - wait...(天. )<`,
	} {
		if got := string(normalizeAsCCNet([]byte(text))); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
