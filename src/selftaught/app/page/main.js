// Each of these modules wires itself to the page.

import "./wait.js";
import "./classes.js";
import "./single.js";
import "./review.js";
import "./map.js";
import "./finish.js";
import "./keys.js";
import {poll} from "./server.js";

poll();
