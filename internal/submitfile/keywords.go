package submitfile

import (
	"slices"
	"strings"
)

// keyword is a setting that Roost acts on.
type keyword struct {
	// names are its spellings, separated by spaces. Where a file sets several, the first wins.
	// One that starts with "my." is a +Attribute.
	names string
	// apply is given the expanded value, which is not empty.
	apply func(j *job, value string) error
}

// keywords are applied to each job in this order.
var keywords = []keyword{
	{"universe", (*job).setUniverse},
	{"container_image docker_image my.containerimage my.dockerimage my.singularityimage", (*job).setImage},

	{"initialdir initial_dir iwd", (*job).setDir},
	{"transfer_executable transferexecutable", (*job).setTransferExecutable},
	{"executable cmd", (*job).setExecutable},
	{"arguments args", (*job).setArguments},
	{"shell", (*job).setShell},
	{"getenv get_env", (*job).setGetenv},
	{"environment env", (*job).setEnvironment},
	{"input stdin", func(j *job, v string) error { return setPath(&j.launch.Stdin, v) }},
	{"output stdout", func(j *job, v string) error { return setPath(&j.launch.Stdout, v) }},
	{"error stderr", func(j *job, v string) error { return setPath(&j.launch.Stderr, v) }},
	{"log userlog", (*job).setLog},

	{"my.requestcpus request_cpus requestcpus", (*job).setCPUs},
	{"my.requestgpus request_gpus requestgpus", (*job).setGPUs},
	{"my.requestmemory request_memory requestmemory", (*job).setMemory},
	{"my.requestdisk request_disk requestdisk", (*job).setDisk},

	{"my.jobbatchname batch_name jobbatchname", (*job).setName},
	{"my.jobprio priority prio", (*job).setPriority},
	{"hold", (*job).setHold},
	{"max_retries jobmaxretries", (*job).setRetries},
	{"kill_sig killsig", (*job).setStopSignal},
	{"my.allowedexecuteduration allowed_execute_duration allowedexecuteduration", (*job).limitTime},
	{"my.maxruntime", (*job).limitTime},
	{"my.deferraltime deferral_time deferraltime", (*job).setNotBefore},
}

// ignoredKeyword is a setting of HTCondor's that Roost does not act on.
type ignoredKeyword struct {
	// names are different keywords, separated by spaces. Each is also known without its
	// underscores and as a +Attribute.
	names string
	// consequence tells the user what happens instead.
	consequence string
	// alreadySo lists the values, in lower case, that ask for what Roost does anyway.
	// A * stands for all.
	alreadySo string
}

const (
	noTransfer   = "no file is copied; the job works in its own directory"
	noMatching   = "the job may get any node and any GPU"
	noExpression = "it is never evaluated"
)

var ignoredKeywords = []ignoredKeyword{
	{"requirements", noMatching, "true"},
	{"rank require_gpus gpus_minimum_capability gpus_maximum_capability gpus_minimum_memory " +
		"gpus_minimum_runtime cuda_version", noMatching, ""},

	{"should_transfer_files", noTransfer, "no if_needed"},
	{"when_to_transfer_output", noTransfer, "on_exit"},
	{"transfer_input_files transfer_output_files transfer_output_remaps transfer_checkpoint_files " +
		"transfer_plugins transfer_input transfer_output transfer_error transfer_container output_destination " +
		"output_directory checkpoint_destination preserve_relative_paths max_transfer_input_mb " +
		"max_transfer_output_mb encrypt_input_files encrypt_output_files dont_encrypt_input_files " +
		"dont_encrypt_output_files public_input_files", noTransfer, "false"},
	{"stream_input stream_output stream_error skip_filechecks copy_to_spool", "", "*"},

	{"notification", "no mail is sent", "never"},
	{"notify_user email_attributes", "no mail is sent", ""},

	{"periodic_hold periodic_release periodic_remove periodic_vacate on_exit_hold leave_in_queue retry_until",
		noExpression, "false"},
	{"on_exit_remove", noExpression, "true"},
	{"periodic_hold_reason periodic_hold_subcode on_exit_hold_reason on_exit_hold_subcode", noExpression, ""},

	{"cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week cron_prep_time cron_window",
		"the job runs once, as soon as it can", ""},
	{"machine_count", "the job runs on one node", "1"},
	{"success_exit_code", "only status 0 counts as success", "0"},
	{"noop_job", "the job runs", "false"},
	{"nice_user want_graceful_removal run_as_owner load_profile log_xml encrypt_execute_directory " +
		"want_io_proxy use_x509userproxy use_scitokens erase_output_and_error_on_restart", "", "false"},
	{"accounting_group accounting_group_user allowed_job_duration checkpoint_exit_code concurrency_limits " +
		"concurrency_limits_expr container_service_names container_target_dir core_size deferral_prep_time " +
		"deferral_window description docker_network_type docker_pull_policy docker_override_entrypoint " +
		"grid_resource hold_kill_sig image_size jar_files java_vm_args job_ad_information_attrs " +
		"job_lease_duration job_machine_attrs job_machine_attrs_history_length job_max_vacate_time " +
		"keep_claim_idle kill_sig_timeout manifest manifest_dir match_list_length max_idle " +
		"max_job_retirement_time max_materialize next_job_start_delay noop_job_exit_code noop_job_exit_signal " +
		"remote_initialdir remove_kill_sig retry_request_memory retry_request_memory_increase " +
		"retry_request_memory_max scitokens_file stack_size submit_event_notes ulog_execute_attrs " +
		"use_oauth_services x509userproxy", "", ""},
}

// spelling locates a name among keywords.
type spelling struct{ keyword, rank, of int }

var (
	spellingByKey = map[string]spelling{}
	ignoredByKey  = map[string]*ignoredKeyword{}
	// keywordNames are the candidates for a misspelt keyword.
	keywordNames []string
)

func init() {
	for i, k := range keywords {
		names := strings.Fields(k.names)
		for rank, name := range names {
			spellingByKey[name] = spelling{i, rank, len(names)}
		}
		if main := slices.IndexFunc(names, func(s string) bool { return !strings.HasPrefix(s, attributePrefix) }); main >= 0 {
			keywordNames = append(keywordNames, names[main])
		}
	}
	for i := range ignoredKeywords {
		k := &ignoredKeywords[i]
		for name := range strings.FieldsSeq(k.names) {
			joined := strings.ReplaceAll(name, "_", "")
			ignoredByKey[name], ignoredByKey[joined], ignoredByKey[attributePrefix+joined] = k, k, k
			keywordNames = append(keywordNames, name)
		}
	}
}

// bindKeyword files a new macro under the keyword that it spells, so that building a job
// needs no lookup by name.
func (p *parser) bindKeyword(m *macro) {
	s, ok := spellingByKey[m.key]
	if !ok {
		return
	}
	if p.spellings[s.keyword] == nil {
		p.spellings[s.keyword] = make([]*macro, s.of)
	}
	p.spellings[s.keyword][s.rank] = m
}

// setting returns the macro that sets keywords[i], or nil.
func (p *parser) setting(i int) *macro {
	for _, m := range p.spellings[i] {
		if m != nil && m.value != "" {
			return m
		}
	}
	return nil
}
