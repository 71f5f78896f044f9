// Fetches what the tests of pull requests and of buckets need, so that no test spends its time limit on that.
import { fetchGitea, fetchGitHubDescriptions, fetchMinio } from "./toolchain.js";

fetchGitea();
fetchGitHubDescriptions();
fetchMinio();
