package main

import (
	"testing"

	"github.com/bayesq/bayesq/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }
