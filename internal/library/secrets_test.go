package library

import (
	"strings"
	"testing"

	"jobwire/internal/record"
)

func TestOnlyHarmlessValuesAreKept(t *testing.T) {
	for want, names := range map[string]string{
		"": `FI_APIKEY UCX_AUTH_PASSWD UCX_SITE_CRED mca_base_env_list mca_base_env_list_internal UCX_TLS_KEY UCX_IB_PIN UCX_ _ x
			FI_PSM2_UUID FI_OPX_UUID btl_tcp_pw orte_precondition_transports site_verbose NCCL_COMM_ID I_MPI_LICENSE MV2_X pml_`,
		"4711": `pml btl btl_tcp_if_include btl_openib_receive_queues osc_ucx_priority btl_base_verbose coll_tuned_bcast_algorithm
			UCX_TLS UCX_IB_PKEY FI_PROVIDER MPIR_CVAR_CH4_NETMOD I_MPI_FABRICS I_MPI_OFI_PROVIDER MV2_IBA_HCA MVP_CH4_NETMOD
			MPICH_OFI_NIC_POLICY NCCL_IB_DISABLE NCCL_SOCKET_IFNAME PSM3_HAL`,
	} {
		for name := range strings.FieldsSeq(names) {
			given := []record.Setting{{Name: name, Value: "4711"}}
			if got := WithoutSecrets(given); got[0].Name != name || got[0].Value != want || given[0].Value != "4711" {
				t.Errorf("%+v became %+v", given, got)
			}
		}
	}
}

func TestTextWithoutSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"[n1:1] mca_base_env_list=A=1;B=two words (environment)\nnext\n": "[n1:1] mca_base_env_list=...\nnext\n",
		"[n1:1] site_pin=1234 (file (/etc/x.conf:3))\r\n":                "[n1:1] site_pin=...\r\n",
		"  mca_base_env_list:  A=1":                                      "  mca_base_env_list: ...",
		"UCX  INFO  UCX_* env variables: UCX_TLS=tcp UCX_SITE_CRED=a b":  "UCX  INFO  UCX_* env variables: UCX_TLS=tcp UCX_SITE_CRED=...",
		"n1:1:1 [0] NCCL INFO NCCL_COMM_ID set by environment to a:1":    "n1:1:1 [0] NCCL INFO NCCL_COMM_ID set by environment to ...",
		"PE 0:   MPICH_SITE_KEY      = abc":                              "PE 0:   MPICH_SITE_KEY      = ...",
		"[0] MPI startup(): I_MPI_AUTH=abc\nexport OMPI_MCA_x=abc":       "[0] MPI startup(): I_MPI_AUTH=...\nexport OMPI_MCA_x=...",

		"[n1:1] pml=^ucx (file (/etc/x.conf:3))":                                         "",
		"unused env variable: UCX_X (set UCX_WARN_UNUSED_ENV_VARS=n to suppress this)\n": "",
		"ibv_reg_mr(address=0x1, length=2) failed: FI_EP_RDM: no":                        "",
	} {
		if want == "" {
			want = text
		}
		if got := TextWithoutSecrets(text); got != want || TextWithoutSecrets(got) != got {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
