"""What gates are called, and the words of their dialogs in the language of a run."""

from typing import NamedTuple

from squad_tui.figures import counted


class Words(NamedTuple):
    language: str

    def __call__(self, english: str, *values: object) -> str:
        """Values fill the braces, and stay as they are."""
        text = CHINESE.get(english, english) if self.language == "zh" else english
        return text.format(*values) if values else text

    def counted(self, number: int, noun: str) -> str:
        return self(f"{{:,}} {noun}", number) if self.language == "zh" else counted(number, noun)


ENGLISH = Words("en")


def gate_name(kind: str) -> str:
    return "plan review" if kind == "spec_review" else kind.replace("_", " ")


CHINESE = {
    # Kinds
    "Clarification": "澄清",
    "Confirmation": "确认",
    "Gap": "信息缺口",
    "Adjustment": "计划调整",
    "Permission": "权限",
    "Quality review": "质量评审",
    "Escalation": "上报",
    "Plan review": "计划评审",
    # Choices
    "Send answer": "发送回答",
    "Approve": "批准",
    "Confirm": "确认",
    "Allow once": "允许一次",
    "Allow this command": "允许此命令",
    "Allow this role": "允许此角色",
    "Minimal roster": "最小阵容",
    "Extend": "追加预算",
    "Edit…": "编辑…",
    "Reject": "拒绝",
    "Repair": "修复",
    "Skip": "跳过",
    "Stop": "停止",
    "Fail": "判为失败",
    "Abort": "中止",
    # What they mean
    "add it to the goal and plan again": "并入目标，重新规划",
    "record it as a fact and run the step again": "记为事实，重新执行该步骤",
    "record it as a fact and let the leader go on": "记为事实，让负责人继续",
    "the step goes on with it": "该步骤据此继续",
    "change its steps first": "先修改步骤",
    "do not start it; the step fails": "不启动，该步骤失败",
    "allow this role any tool of this server for the rest of this run": "本次运行中，允许此角色使用该服务器的任何工具",
    "let it go on without an answer": "不作回答，让它继续",
    "cancel the run": "取消本次运行",
    "register four general roles and plan with them": "注册四个通用角色，用它们规划",
    "go ahead as shown": "按所示内容继续",
    "keep the output and record the fallback as an assumption": "保留输出，把备选方案记为假设",
    "change the plan as shown": "按所示内容修改计划",
    "keep the plan as it is": "保持原计划",
    "allow it this one time": "仅允许这一次",
    "allow this exact command for the rest of this run": "本次运行中，允许完全相同的命令",
    "allow this role any command for the rest of this run": "本次运行中，允许此角色执行任何命令",
    "refuse it; a note tells the agent why": "不予执行，可用备注告知原因",
    "accept it as it is, recorded as a manual pass": "照此接受，记为人工通过",
    "try once more; a note guides the repair": "再试一次，可用备注指导修复",
    "fail it": "不接受，以失败结束",
    "run this plan": "执行此计划",
    "plan again; a note guides the new plan": "重新规划，可用备注指导新计划",
    "grant the same budget again": "再给一份同样的预算",
    "end the run and keep what is done": "结束运行，保留已完成的工作",
    # Keys and boxes
    "choose": "选择",
    "confirm": "确认",
    "send": "发送",
    "note": "备注",
    "later": "稍后",
    "Your answer": "你的回答",
    "A note to go with your choice (optional)": "随所选项发送的备注（可选）",
    "A note cannot go with Edit. Clear it, or pick another choice.": "“编辑”不能附带备注。请清空备注，或改选其他项。",
    "Write an answer first, or move to another choice.": "请先写下回答，或改选其他选项。",
    "Part of it has not been shown yet. PgDn or End shows the rest.": "还有内容未显示。按 PgDn 或 End 查看其余部分。",
    "{} left; unanswered, the run fails.": "还剩 {}；若无回答，运行将失败。",
    # Counts
    "{:,} line": "{:,} 行",
    "{:,} more line": "还有 {:,} 行",
    "{:,} step": "{:,} 个步骤",
    "{:,} time": "{:,} 次",
    "{:,} repair": "{:,} 次修复",
    "{:,} failed check": "{:,} 项检查未通过",
    "{} tried": "已尝试 {}",
    "{} of {}": "{} / {}",
    # Plans
    "Goal": "目标",
    "The minimal roster": "最小阵容",
    "Why it is risky": "风险所在",
    "Plan": "计划",
    "New roles": "新角色",
    "What the steps do": "各步骤的任务",
    "What the high-risk steps do": "高风险步骤的任务",
    "What the added steps do": "新增步骤的任务",
    "Assumptions": "假设",
    "Checks": "检查",
    "Adds": "新增",
    "Skips": "跳过",
    "Before": "调整前",
    "After": "调整后",
    "Reason": "理由",
    "! high risk": "! 高风险",
    "▲ asks first": "▲ 需先批准",
    "added": "新增",
    "skipped": "跳过",
    # Steps and roles
    "Task": "任务",
    "Role": "角色",
    "Risk": "风险",
    "▲ This step is marked high-risk.": "▲ 此步骤被标为高风险。",
    "Writes": "写入",
    "Attempt": "尝试次数",
    "Step": "步骤",
    "from {}": "派生自 {}",
    "reads files": "可读文件",
    "writes files": "可写文件",
    "no shell": "不可执行命令",
    "shell if you allow it": "经你允许可执行命令",
    "shell without asking": "无需询问即可执行命令",
    # Questions
    "Skipping would assume": "跳过时将假设",
    "Nothing. It goes on unanswered.": "不作假设，直接继续。",
    "In full": "全文",
    "Asked by": "提问者",
    "Waits": "等待",
    "It goes on by itself when {}.": "{}，即自动继续。",
    "run {} ends": "运行 {} 一结束",
    "the field {} is set": "字段 {} 一设定",
    " or ": "或",
    # Commands
    "{} wants to run this command": "{} 请求执行此命令",
    "{} wants to start a step that runs this": "{} 请求启动一个执行此命令的步骤",
    "It was approved before and was cut off, so it may have partly run.": "它曾获批准但被中断，可能已执行了一部分。",
    "Command": "命令",
    "not sandboxed": "无沙箱",
    "Sandbox": "沙箱",
    "✔ Yes": "✔ 有",
    "▲ No. It runs with all your rights.": "▲ 无。它将以你的全部权限运行。",
    "Folder": "目录",
    # Checks
    "Deliverable": "交付物",
    "It is empty.": "内容为空。",
    "Repairs": "修复",
    "None tried": "尚未尝试",
    # The ledger
    "Ledger, newest first": "台账（最新在前）",
    "plan": "计划",
    "delegate": "委派",
    "progress": "进展",
    "stall": "停滞",
    "replan": "重新规划",
    "escalate": "上报",
    "answer": "回答",
    "capped": "达到上限",
    "close": "结束",
    "failed": "失败",
    # Budgets
    "Budget": "预算",
    "Limit": "上限",
    "Spent": "已用",
    "Done": "已完成",
    "Extended": "已追加",
    "Not yet": "尚未追加",
}
