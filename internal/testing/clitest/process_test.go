package clitest

import (
	"os"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestAProcessGivesWhatTheSameCommandDoesInside(t *testing.T) {
	for _, args := range [][]string{{"version"}, {"no-such-command"}} {
		inside, process := Run(t, args...), Start(t, args...).Wait()
		if inside != process || inside.Stdout+inside.Stderr == "" {
			t.Errorf("%v gives %+v inside, and %+v as a process", args, inside, process)
		}
	}
}

func TestTestsCannotReachTheUsersOwnAccounts(t *testing.T) {
	t.Setenv("AWS_PROFILE", "the-users")
	t.Setenv("NATS_TOKEN", "the-users")
	ActAsBayesq()
	if env := strings.Join(os.Environ(), " "); strings.Contains(env, "the-users") || !strings.Contains(env, "AWS_EC2_METADATA_DISABLED=true") {
		t.Error("the user's credentials are still set, or the metadata service is on")
	}
}
