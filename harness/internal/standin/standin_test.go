package standin

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestTheUsersOwnSettingsOfNCCLWinOverTheCommands(t *testing.T) {
	g := NewWithT(t)
	conf := filepath.Join(t.TempDir(), "nccl.conf")
	t.Setenv("NCCL_CONF_FILE", conf)
	command := &nccltests.Command{Program: nccltests.SendRecv, CTAPolicy: 1}
	g.Expect(libraryVariables(command)).To(ContainElements("NCCL_CTA_POLICY=1", "NCCL_P2P_MAX_PEERS=2"))

	g.Expect(os.WriteFile(conf, []byte("NCCL_CTA_POLICY=2\n"), 0o600)).To(Succeed())
	t.Setenv("NCCL_P2P_MAX_PEERS", "8")
	g.Expect(libraryVariables(command)).To(HaveExactElements("NCCL_NVLINK_UTIL_CENTRIC_SCHED_ENABLE=1"))
}

func TestALostHostIsNoErrorOfCUDAs(t *testing.T) {
	g := NewWithT(t)
	notBegun := &run{ctx: t.Context()}
	g.Expect(notBegun.statusOf(driver.Result{Status: verdict.NoRun, Err: errors.New("there is no driver")})).To(Equal(nccltests.StatusCUDAError))
	g.Expect(notBegun.statusOf(driver.Result{Status: verdict.NoRun, Err: &fixtures.Loss{}})).To(Equal(nccltests.StatusInternal))
}
