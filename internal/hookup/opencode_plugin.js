// Written by sezwho hooks install. To remove it: sezwho hooks uninstall opencode
// @ts-check
import { execFile } from "node:child_process"

/** @type {{program: string, home?: string, mcp?: boolean}} */
const sezwho = {"program":"sezwho"}

/**
 * @typedef {{decision?: string, reason?: string, systemMessage?: string,
 *   hookSpecificOutput?: {additionalContext?: string, permissionDecisionReason?: string}}} Answer
 * @typedef {{id?: string, type: string, text?: string, synthetic?: boolean, sessionID?: string, messageID?: string}} Part
 * @typedef {{id: string, again?: boolean, last?: string, reply?: string, finished?: boolean}} Turn
 * @typedef {{child: boolean, context?: Promise<string>, turn?: Turn, speaker?: object, ending?: Promise<void>}} Session
 */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Sezwho = async ({ client, directory }) => {
  // With a plugin for the user and one for the project, the first to load serves.
  const serving = (globalThis[Symbol.for("sezwho")] ??= new Map())
  if ((serving.get(directory) ?? import.meta.url) !== import.meta.url) return {}
  serving.set(directory, import.meta.url)

  /** @type {Map<string, Session>} */
  const sessions = new Map()

  /**
   * Whatever goes wrong, the answer is an empty one.
   * @type {(event: string, id: string, fields?: object) => Promise<Answer>}
   */
  const call = (event, id, fields) =>
    new Promise((resolve) => {
      const env = { ...process.env, ...(sezwho.home && { SEZWHO_HOME: sezwho.home }) }
      const timeout = event === "Stop" ? 600_000 : 30_000
      const child = execFile(sezwho.program, ["hook", "opencode"], { cwd: directory, env, timeout }, (_, stdout) => resolve(stdout))
      const agent_id = sessions.get(id)?.child ? id : undefined
      child.stdin?.on("error", () => {})
      child.stdin?.end(JSON.stringify({ hook_event_name: event, session_id: id, cwd: directory, prompt_id: sessions.get(id)?.turn?.id, agent_id, ...fields }))
    })
      .then((stdout) => JSON.parse(stdout) ?? {})
      .catch(() => ({}))
      .then((answer) => {
        if (answer.systemMessage) client.tui.showToast({ body: { message: answer.systemMessage, variant: "warning" } }).catch(() => {})
        return answer
      })

  /** @type {(id: string, source: string) => Promise<string>} */
  const start = async (id, source) => (await call("SessionStart", id, { source })).hookSpecificOutput?.additionalContext ?? ""

  /** @type {(id: string) => Promise<Session>} */
  const session = async (id) => {
    if (!sessions.has(id)) {
      const child = Boolean((await client.session.get({ path: { id } }).catch(() => undefined))?.data?.parentID)
      if (!sessions.has(id)) sessions.set(id, { child, context: child ? undefined : start(id, "startup") })
    }
    return /** @type {Session} */ (sessions.get(id))
  }

  /** @type {(id: string, s: Session, turn: Turn) => Promise<void>} */
  const wentIdle = async (id, s, turn) => {
    // A turn that failed or was interrupted has not ended normally.
    const answer = turn.finished ? call("Stop", id, { stop_hook_active: Boolean(turn.again), last_assistant_message: turn.reply ?? "" }) : {}
    s.turn = undefined
    const { decision, reason } = /** @type {Answer} */ (await answer)
    if (decision !== "block" || !reason || turn.again) return
    s.turn ??= { id: turn.id, again: true }
    await client.session.promptAsync({ path: { id }, body: { ...s.speaker, parts: [{ type: "text", text: reason, synthetic: true }] } }).catch(() => {})
  }

  return {
    config: async (config) => {
      if (!sezwho.mcp) return
      const environment = sezwho.home ? { SEZWHO_HOME: sezwho.home } : {}
      config.mcp ??= {}
      config.mcp.sezwho ??= { type: "local", command: [sezwho.program, "mcp", "--as", "opencode"], environment, timeout: 600_000 }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const s = await session(sessionID)
      const typed = parts.filter((/** @type {Part} */ part) => part.type === "text" && !part.synthetic)
      if (s.child || typed.length === 0) return
      await Promise.all([s.context, s.ending])
      s.turn ??= { id: message.id }
      s.speaker = { agent: message.agent, model: message.model }
      const answer = await call("UserPromptSubmit", sessionID, { prompt: typed.map((/** @type {Part} */ part) => part.text).join("\n") })
      const text = answer.hookSpecificOutput?.additionalContext
      if (text) parts.push({ id: parts.at(-1).id + "s", sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = await sessions.get(sessionID)?.context
      if (context) system.push(context)
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool !== "bash") return
      const answer = await call("PreToolUse", sessionID, { tool_name: "Bash", tool_input: { command: args.command } })
      if (answer.hookSpecificOutput?.permissionDecisionReason) throw new Error(answer.hookSpecificOutput.permissionDecisionReason)
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID: id = (info ?? part)?.sessionID } = properties ?? {}
      const s = sessions.get(id)
      if (!s || s.child) return
      if (type === "session.compacted") s.context = start(id, "compact")
      const { turn } = s
      if (!turn) return
      if (type === "message.updated" && info.role === "assistant") {
        turn.last = info.id
        turn.finished = Boolean(info.finish) && info.finish !== "tool-calls" && !info.error
      }
      if (type === "message.part.updated" && part.type === "text" && part.messageID === turn.last) turn.reply = part.text
      if (type === "session.idle") s.ending = wentIdle(id, s, turn)
    },

    dispose: async () => {
      for (const [id, s] of sessions) {
        await s.ending
        if (!s.child) await call("SessionEnd", id)
      }
    },
  }
}
