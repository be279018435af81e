"""Each vendor's wire format, from the server's side. `test_wires` holds them to the SDKs' types."""

# ruff: noqa: RUF012

import json
import shlex
import struct
from zlib import crc32

from tests.models.turns import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, Sends

FRESH_TOKENS = INPUT_TOKENS - CACHED_TOKENS
REASONING_TOKENS = 40


class Wire:
    stream_type = "text/event-stream"

    def parameters(self, body):
        return body

    def frame(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    def frames(self, turn, model):
        opening, ending = self.events(turn, model)
        ending = {None: ending, "error": [self.stream_error]}.get(turn.breaks, [])
        return [self.frame(event) for event in opening + ending]

    def error(self, turn):
        body = json.dumps(self.error_body(turn))
        return Sends(body, status=turn.status, headers=turn.headers)

    def error_body(self, turn):
        return {"error": {"message": turn.message, **turn.fields}}


class Chat(Wire):
    route = "/v1/chat/completions"
    stream_error = {"error": {"message": "overloaded", "type": "server_error"}}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
    }

    def messages(self, body):
        return [(each["role"], each["content"]) for each in body["messages"]]

    def frame(self, event):
        return b"data: [DONE]\n\n" if event is None else super().frame(event)

    def _ending(self, turn):
        return {"index": 0, "finish_reason": turn.finish.replace("filtered", "content_filter")}

    def events(self, turn, model):
        head = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": model}
        choices = [{"delta": {"role": "assistant"}}] + [
            {"delta": {"content": piece}, "logprobs": {"content": turn.logprobs(piece)}}
            for piece in turn.pieces
        ]
        return [head | {"choices": [{"index": 0} | choice]} for choice in choices], [
            head | {"choices": [self._ending(turn) | {"delta": {}}]},
            head | {"choices": [], "usage": self.usage},
            None,
        ]

    def whole(self, turn, model):
        choice = self._ending(turn) | {"message": {"role": "assistant", "content": turn.text}}
        choice["logprobs"] = {"content": turn.logprobs(*turn.pieces)}
        head = {"id": "c1", "object": "chat.completion", "created": 1, "model": model}
        return head | {"choices": [choice], "usage": self.usage}


class Responses(Wire):
    route = "/v1/responses"
    stream_error = {"type": "error", "code": "server_error", "message": "x", "sequence_number": 0}

    def messages(self, body):
        return [(each["role"], each["content"]) for each in body["input"]]

    def events(self, turn, model):
        whole = self.whole(turn, model)
        events = []
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            events += [
                {"type": "response.output_text.delta", "delta": piece, **place}
                | {"logprobs": turn.logprobs(piece)}
                for piece in (turn.pieces if item["type"] == "message" else ())
            ]
            events += [{"type": "response.output_item.done", "output_index": index, "item": item}]
        events += [{"type": f"response.{whole['status']}", "response": whole}]
        events = [event | {"sequence_number": number} for number, event in enumerate(events)]
        return events[:-1], events[-1:]

    def whole(self, turn, model):
        output = [
            {"type": "code_interpreter_call", "id": f"ci_{index}", "container_id": "cntr_1"}
            | {"code": run.program, "outputs": [{"type": "logs", "logs": run.output}]}
            | {"status": "completed" if run.ok else "failed"}
            for index, run in enumerate(turn.runs)
        ]
        if turn.text is not None:
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            content[0]["logprobs"] = turn.logprobs(*turn.pieces)
            message = {"type": "message", "id": "msg_1", "role": "assistant"}
            output.append(message | {"status": "completed", "content": content})
        reason = {"length": "max_output_tokens", "filtered": "content_filter"}.get(turn.finish)
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": model,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "output": output,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": CACHED_TOKENS, "cache_write_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }


class Anthropic(Wire):
    route = "/v1/messages"
    stream_error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    finishes = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal"}

    def messages(self, body):
        turns = [{"role": "system", "content": body.get("system", [])}, *body["messages"]]
        return [(turn["role"], block["text"]) for turn in turns for block in turn["content"]]

    def events(self, turn, model):
        whole = self.whole(turn, model)
        usage = whole["usage"] | {"output_tokens": 1}
        start = whole | {"content": [], "stop_reason": None, "usage": usage}
        events = [{"type": "message_start", "message": start}]
        for index, block in enumerate(whole["content"]):
            deltas = []
            if block["type"] == "text":
                deltas = [{"type": "text_delta", "text": piece} for piece in turn.pieces]
                block = block | {"text": ""}
            elif block["type"] == "server_tool_use":
                halves = json.dumps(block["input"]).partition(":")
                deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
                block = block | {"input": {}}
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
                {"type": "content_block_stop", "index": index},
            ]
        delta = {"delta": {"stop_reason": whole["stop_reason"]}}
        usage = {"usage": {"output_tokens": OUTPUT_TOKENS, "input_tokens": None}}
        return events, [{"type": "message_delta", **delta, **usage}, {"type": "message_stop"}]

    def whole(self, turn, model):
        content = []
        for index, run in enumerate(turn.runs):
            call, command = f"srvtoolu_{index}", f"python3 -c {shlex.quote(run.program)}"
            result = {"type": "bash_code_execution_result", "content": [], "stdout": ""}
            result |= {"stderr": "", "stdout" if run.ok else "stderr": run.output}
            content += [
                {"type": "server_tool_use", "id": call, "name": "bash_code_execution"}
                | {"input": {"command": command}},
                {"type": "bash_code_execution_tool_result", "tool_use_id": call}
                | {"content": result | {"return_code": 0 if run.ok else 1}},
            ]
        if turn.text is not None:
            content.append({"type": "text", "text": turn.text})
        usage = {"input_tokens": FRESH_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": self.finishes[turn.finish],
            "usage": usage | {"output_tokens": OUTPUT_TOKENS},
        }

    def error_body(self, turn):
        return {
            "type": "error",
            "error": {"type": "api_error", "message": turn.message, **turn.fields},
        }


class Gemini(Wire):
    route = "/v1/models/[^/]+:streamGenerateContent"
    stream_error = {"error": {"code": 503, "message": "overloaded", "status": "UNAVAILABLE"}}
    finishes = {"stop": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}

    def parameters(self, body):
        return body["generationConfig"]

    def messages(self, body):
        turns = [body.get("systemInstruction", {"parts": []}) | {"role": "system"}]
        return [
            (turn["role"].replace("model", "assistant"), part["text"])
            for turn in turns + body["contents"]
            for part in turn["parts"]
        ]

    def _parts(self, turn):
        for run in turn.runs:
            outcome = "OUTCOME_OK" if run.ok else "OUTCOME_FAILED"
            yield {"executableCode": {"language": "PYTHON", "code": run.program}}
            yield {"codeExecutionResult": {"outcome": outcome, "output": run.output}}
        yield from ({"text": piece} for piece in turn.pieces)

    def _candidate(self, turn, content):
        def token(entry):
            logprob = {"logProbability": entry["logprob"]} if entry["logprob"] else {}
            return {"token": entry["token"], **logprob}

        entries = turn.logprobs(content["parts"][0].get("text"))
        tops = [{"candidates": list(map(token, each["top_logprobs"]))} for each in entries]
        result = {"chosenCandidates": list(map(token, entries)), "topCandidates": tops}
        return {"content": content} | ({"logprobsResult": result} if entries else {})

    def events(self, turn, model):
        contents = [{"role": "model", "parts": [part]} for part in self._parts(turn)]
        ending = {"candidates": [{"finishReason": self.finishes[turn.finish]}]}
        opening = [{"candidates": [self._candidate(turn, content)]} for content in contents]
        return opening, [self.whole(turn, model) | ending]

    def whole(self, turn, model):
        content = {"role": "model", "parts": list(self._parts(turn))}
        usage = {"promptTokenCount": INPUT_TOKENS, "cachedContentTokenCount": CACHED_TOKENS}
        usage |= {"candidatesTokenCount": OUTPUT_TOKENS - REASONING_TOKENS}
        usage |= {"thoughtsTokenCount": REASONING_TOKENS}
        candidate = {"content": content, "finishReason": self.finishes[turn.finish]}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}

    def error_body(self, turn):
        return {"error": {"code": turn.status, "message": turn.message, **turn.fields}}


class Bedrock(Wire):
    route = "/model/[^/]+/converse-stream"
    stream_type = "application/vnd.amazon.eventstream"
    stream_error = {"modelStreamErrorException": {"message": "overloaded"}}
    finishes = {"stop": "end_turn", "length": "max_tokens", "filtered": "content_filtered"}

    def parameters(self, body):
        return body["inferenceConfig"]

    def messages(self, body):
        turns = [{"role": "system", "content": body.get("system", [])}, *body["messages"]]
        blocks = [(turn["role"], block) for turn in turns for block in turn["content"]]
        return [(role, block["text"]) for role, block in blocks if "text" in block]

    def frame(self, event):
        [(name, payload)] = event.items()
        kind = "exception" if name.endswith("Exception") else "event"
        headers = b"".join(
            struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value)) + value.encode()
            for key, value in {":message-type": kind, f":{kind}-type": name}.items()
        )
        data = json.dumps(payload).encode()
        prelude = struct.pack(">II", len(headers) + len(data) + 16, len(headers))
        message = prelude + struct.pack(">I", crc32(prelude)) + headers + data
        return message + struct.pack(">I", crc32(message))

    def events(self, turn, model):
        blocks = []
        for index, run in enumerate(turn.runs):
            call = {"toolUseId": f"tooluse_{index}"}
            use = call | {"name": "nova_code_interpreter", "type": "server_tool_use"}
            halves = json.dumps({"snippet": run.program}).partition(":")
            result = {"stdOut": "", "stdErr": "", "stdOut" if run.ok else "stdErr": run.output}
            result |= {"exitCode": 0 if run.ok else 1, "isError": not run.ok}
            returned = call | {"type": "nova_code_interpreter_result"}
            blocks += [
                ({"toolUse": use}, [{"toolUse": {"input": half}} for half in halves]),
                ({"toolResult": returned}, [{"toolResult": [{"json": result}]}]),
            ]
        blocks.append((None, [{"text": piece} for piece in turn.pieces]))
        events = [{"messageStart": {"role": "assistant"}}]
        for index, (start, deltas) in enumerate(blocks):
            place = {"contentBlockIndex": index}
            events += [{"contentBlockStart": place | {"start": start}}] if start else []
            events += [{"contentBlockDelta": place | {"delta": delta}} for delta in deltas]
            events += [{"contentBlockStop": place}]
        whole = self.whole(turn, model)
        return events, [
            {"messageStop": {"stopReason": whole["stopReason"]}},
            {"metadata": {"usage": whole["usage"], "metrics": whole["metrics"]}},
        ]

    def whole(self, turn, model):
        usage = {"inputTokens": FRESH_TOKENS, "cacheReadInputTokens": CACHED_TOKENS}
        usage |= {"outputTokens": OUTPUT_TOKENS, "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS}
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": turn.text or ""}]}},
            "stopReason": self.finishes[turn.finish],
            "metrics": {"latencyMs": 1},
            "usage": usage,
        }

    def error_body(self, turn):
        return {"message": turn.message}


WIRES = {
    "openai": Responses(),
    "openai-chat": Chat(),
    "openai-compatible": Chat(),
    "anthropic": Anthropic(),
    "google": Gemini(),
    "bedrock": Bedrock(),
}
