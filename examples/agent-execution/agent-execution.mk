# Add `include agent-execution.mk` at the end of your Makefile.
AGENT_SQUAD ?= agent-squad
ROLE ?= implementation

.PHONY: agent-exec-validate agent-exec-apply agent-exec-admit

agent-exec-validate:
	@$(AGENT_SQUAD) exec validate

# The task travels in the environment, so that neither make nor the shell reads it as code.
unexport TASK
agent-exec-apply: export AGENT_EXEC_TASK := $(value TASK)
agent-exec-apply:
	@$(AGENT_SQUAD) exec apply --role '$(ROLE)' $(foreach glob,$(ALLOW),--allow '$(glob)') -- "$$AGENT_EXEC_TASK"

agent-exec-admit:
	@$(AGENT_SQUAD) exec admit
