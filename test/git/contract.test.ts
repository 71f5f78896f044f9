import { expect, onTestFinished, test } from "vitest";
import { openHomeDatabase } from "../../src/adapters/home/database.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { openRepositories } from "../../src/hosts/repositories.ts";
import { databaseOfProject, inBucket, newStorage } from "../support/database.ts";
import { gitContract } from "./contract.ts";
import { tempFolder } from "./fixtures.ts";

async function open() {
  const home = openHome(tempFolder());
  const database = await openHomeDatabase(home, await databaseOfProject());
  const { repositories, bucket } = await openRepositories({ home, database, url: inBucket ? newStorage() : undefined });
  onTestFinished(async () => {
    await repositories.close();
    await bucket?.close();
    await database.close();
  });
  return repositories;
}

gitContract({ test, expect, openRepositories: open });
