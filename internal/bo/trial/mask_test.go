//go:build unix

package trial

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestMask(t *testing.T) {
	mask := NewMask(map[string]string{"KEY": "sk-12345678", "N": "1", "PIN": "1000", "PEM": "first line\nsecond \"line\""})
	for text, want := range map[string]string{
		"Bearer xsk-12345678y sk-12345678":     "Bearer x${KEY}y ${KEY}",
		"1 0.10003 0.1000 1000.5 pin=1000.":    "1 0.10003 0.1000 1000.5 pin=${PIN}.",
		`{"k": "first line\nsecond \"line\""}`: `{"k": "${PEM}\n${PEM}"}`,
	} {
		if got := mask.Apply(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNothingThatATrialLeavesHasASecret(t *testing.T) {
	for _, script := range []string{
		`printf sk-123; sleep 0.02; printf 45678 `,
		`printf '%0195d' 0 >&2; echo sk-12345678 >&2; exit 1`, // the message cuts the line within the secret
		`echo '{"value": 1, "key": "sk-12345678"}'`,
		`printf '%070000d' 0; printf sk-123; sleep 0.02; echo 45678`,
	} {
		var live strings.Builder
		report, err := Run(t.Context(), exec.Command("sh", "-c", script), Options{Mask: NewMask(map[string]string{"KEY": "sk-12345678"}), Live: &live})
		left := fmt.Sprint(report.Result, report.Stderr, string(report.Log), live.String())
		if err != nil || strings.Contains(left, "sk-1") || !strings.Contains(string(report.Log), "${KEY}") {
			t.Errorf("%s: got %.500s, %v", script, left, err)
		}
	}
}
