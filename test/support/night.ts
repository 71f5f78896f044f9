import { createWorld } from "./world.ts";

/**
 * A repo after a night's work: a task that landed on its second try, one that waits for an answer, one in review, a
 * conflict, a flaky check, a tripwire and a STOP. `text` is added to what its people and agents write.
 */
export async function worldAfterNight(text = "") {
  const world = await createWorld({ checks: "always" });
  const { ada, sandbox } = world;
  const [bot, mal] = [await world.agent(ada, "bot"), await world.agent(ada, "mal")];
  await ada.call("lane_create", { id: "docs", name: "Docs", objective: "" });
  await ada.call("policy_set", { policy: { checks: [{ name: "test", run: `! mkdir '${sandbox.path("ran")}'` }] } });
  await ada.call("tripwire_set", { tripwire: { id: "pay", when: { path_touched: "pay.txt" }, action: "review" } });
  const spend = (ask, usd, model = `large${text}`) => bot.call("cost_report", { ask, usd, model });

  const slugs = await ada.post(`Add slugs${text}`);
  await bot.claim(slugs);
  await spend(slugs, 1);
  await bot.call("ask_release", { ask: slugs, failed: true, reason: `It timed out${text}` });
  await bot.claim(slugs);
  await spend(slugs, 2);
  const landed = await bot.submit({ "a.txt": "slugs\n" }, { ask: slugs, message: `Add slugify${text}` });
  const rival = await bot.submit({ "a.txt": "rival\n" }, { message: "Add titles" });
  await ada.call("cost_report", { ask: landed.review_ask, usd: 0.5, model: "small" });
  await world.land(landed);
  await world.land(rival);
  const [conflict] = (await ada.call("ask_list", { kind: "resolve_conflict" })).items;
  await spend(conflict.id, 4);

  const guide = await ada.post("Write the guide", { lane: "docs" });
  await bot.claim(guide);
  await spend(guide, 0.5, "small");
  await bot.call("ask_release", { ask: guide, question: `Which version?${text}` });
  const pay = await ada.post("Take payments");
  const pending = await bot.submit({ "pay.txt": "pay\n" }, { ask: pay, message: `Add payments${text}` });
  await bot.call("cost_report", { usd: null });
  await ada.call("stop", { agent: mal.username, reason: `It looped${text}` });
  return { ...world, bot, slugs, guide, pay, landed, pending, conflict: conflict.id };
}
